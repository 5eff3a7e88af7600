#pragma once

#include <loopserve/time.hpp>

#include "server/http/exchange.hpp"

namespace loopserve::transport {

/// The moments of one request.
struct exchange_times {
  time_point received;
  time_point first_byte;
  time_point ended;
};

/// Splits a request's time between the pool, the disk, the loop and the client.
inline void split_time(http::outcome& result, const exchange_times& at,
                       const http::storage_time& for_head, const http::storage_time& for_body) {
  result.total = at.ended - at.received;
  result.first_byte = at.first_byte - at.received;
  result.storage = {for_head.pool_wait + for_body.pool_wait, for_head.disk + for_body.disk};
  result.loop_wait = std::max(result.first_byte - for_head.total(), duration::zero());
  result.sending = std::max(at.ended - at.first_byte - for_body.total(), duration::zero());
}

}  // namespace loopserve::transport
