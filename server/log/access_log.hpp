#pragma once

#include <cstdint>
#include <memory>

#include "server/http/exchange.hpp"
#include "server/http/proxies.hpp"
#include "server/log/access_format.hpp"
#include "server/log/writer.hpp"

namespace loopserve::log {

/// One line for each request. The loop only copies a record into a ring; when the reader falls so
/// far behind that the ring is full, lines are dropped and counted.
class access_log final : public http::exchange_observer {
 public:
  access_log(int fd, access_format format, std::vector<http::network> trusted_proxies = {});

  void on_exchange(const http::request& asked, const http::outcome& result) override;
  std::uint64_t dropped() const { return writer_.dropped(); }
  /// See writer::flush.
  std::uint64_t flush(const flush_limits& limits) const { return writer_.flush(limits); }

 private:
  class queue;

  std::vector<http::network> trusted_proxies_;
  std::shared_ptr<queue> queue_;
  writer writer_;
};

}  // namespace loopserve::log
