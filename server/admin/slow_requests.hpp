#pragma once

#include <array>
#include <chrono>
#include <string>

#include <boost/static_string/static_string.hpp>

#include "server/admin/triple_buffer.hpp"
#include "server/http/exchange.hpp"

namespace loopserve::admin {

/// Keeps the slowest recent requests. The loop's part allocates nothing, and for a request that is
/// not among them it is one comparison.
class slow_requests final : public http::exchange_observer {
 public:
  static constexpr std::size_t capacity = 10;
  static constexpr std::chrono::minutes reach{5};

  void on_exchange(const http::request& asked, const http::outcome& result) override {
    if (result.total > least_kept_) [[unlikely]]
      keep(asked, result);
  }
  /// On the loop, now and then: makes room by forgetting those that are no longer recent.
  void expire(std::chrono::system_clock::time_point now);

  /// Slowest first. For one thread, which need not be the loop's.
  std::string as_json();

 private:
  struct entry {
    std::chrono::system_clock::time_point ended;
    http::outcome result;  ///< with no time if the entry is free
    boost::static_string<16> method;
    boost::static_string<160> path;
  };
  using table = std::array<entry, capacity>;

  void keep(const http::request& asked, const http::outcome& result);
  void publish();

  std::chrono::nanoseconds least_kept_{};
  table kept_{};  // slowest first
  triple_buffer<table> shown_;
};

}  // namespace loopserve::admin
