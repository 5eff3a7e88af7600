#pragma once

#include <chrono>
#include <cstdint>

#include "server/http/body.hpp"
#include "server/http/request.hpp"

namespace loopserve::http {

/// The status recorded for a request whose client left before there was a response.
inline constexpr unsigned client_left_status = 499;

/// How a request ended.
struct outcome {
  unsigned status = 0;
  abort_reason aborted = abort_reason::none;
  std::uint64_t body_bytes = 0;
  std::chrono::nanoseconds first_byte{};  ///< from when the request was read
  /// These and `storage` add up to `total`.
  std::chrono::nanoseconds loop_wait{};
  std::chrono::nanoseconds sending{};
  storage_time storage;
  std::chrono::nanoseconds total{};
};

/// Told of each request when it ends, on the loop.
class exchange_observer {
 public:
  virtual void on_exchange(const request& asked, const outcome& result) = 0;

 protected:
  ~exchange_observer() = default;
};

constexpr std::string_view to_string(abort_reason reason) {
  constexpr std::array<std::string_view, 7> names{"none",    "client",   "timeout", "storage",
                                                  "changed", "shutdown", "evicted"};
  return names[static_cast<std::size_t>(reason)];
}

}  // namespace loopserve::http
