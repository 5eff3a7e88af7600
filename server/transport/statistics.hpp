#pragma once

#include <array>
#include <cstddef>

#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/instruments.hpp>

#include "server/http/exchange.hpp"
#include "server/http/limit.hpp"

namespace loopserve::transport {

enum class handshake_result { full, resumed, failed, timeout, plain_http };

struct evictions {
  metrics::counter idle;
  metrics::counter busy;  ///< a request or a response may have been lost
};

/// Written by the server's loop; any thread may read.
struct statistics {
  static constexpr unsigned first_status = 200;
  static constexpr unsigned status_count = 400;
  static constexpr auto method_count = static_cast<std::size_t>(http::method::other) + 1;
  static constexpr auto reason_count = static_cast<std::size_t>(http::abort_reason::evicted) + 1;
  static constexpr auto handshake_result_count =
      static_cast<std::size_t>(handshake_result::plain_http) + 1;

  metrics::gauge connections;
  metrics::gauge connection_limit;
  metrics::counter connections_accepted;
  metrics::gauge client_memory;
  metrics::gauge client_memory_limit;
  std::array<metrics::counter, http::limit_names.size()> limits_reached;
  evictions for_connections;
  evictions for_memory;
  metrics::gauge active_transfers;
  /// Responses that are waiting for their client to take what was already sent.
  metrics::gauge blocked_transfers;
  metrics::counter sent_bytes;
  metrics::duration_histogram first_byte;
  metrics::duration_histogram total;
  std::array<metrics::counter, reason_count> aborted;
  std::array<std::array<metrics::counter, status_count>, method_count> requests;
  std::array<metrics::counter, handshake_result_count> handshakes;
  metrics::counter http2_connections;
  metrics::counter http2_protocol_errors;
  metrics::counter http2_floods;

  void count(handshake_result result) { handshakes[static_cast<std::size_t>(result)].add(); }
  void count(http::limit reached) { limits_reached[static_cast<std::size_t>(reached)].add(); }
  evictions& evicted(http::limit cause) {
    return cause == http::limit::memory ? for_memory : for_connections;
  }
  void record(http::method method, const http::outcome& result);
  void collect(metrics::families& out) const;
  /// Only these are published for the admin port.
  void collect_limits(metrics::families& out, std::string_view port) const;

 private:
  void collect_protocols(metrics::families& out) const;
};

}  // namespace loopserve::transport
