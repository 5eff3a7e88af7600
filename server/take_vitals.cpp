#include "server/take_vitals.hpp"

namespace loopserve {

void take_vitals(const transport::statistics& from, admin::vitals& into) {
  into.client_timeouts =
      from.aborted[static_cast<std::size_t>(http::abort_reason::timeout)].value();
  for (const auto& by_status : from.requests) {
    unsigned status = transport::statistics::first_status;
    for (const metrics::counter& requests : by_status) {
      const std::uint64_t count = requests.value();
      into.requests += count;
      if (status >= 500) into.server_errors += count;
      if (status == 408) into.client_timeouts += count;
      ++status;
    }
  }
  const auto reached = [&from](http::limit which) {
    return from.limits_reached[static_cast<std::size_t>(which)].value();
  };
  into.to_connection_limit.refused = reached(http::limit::connections);
  into.to_connection_limit.cut_short = from.for_connections.busy.value();
  into.to_memory_limit.refused = reached(http::limit::memory);
  into.to_memory_limit.cut_short = from.for_memory.busy.value();
  into.to_overload.refused = reached(http::limit::overload);
  into.connections = static_cast<std::uint64_t>(from.connections.value());
  into.blocked_transfers = static_cast<std::uint64_t>(from.blocked_transfers.value());
}

void take_vitals(const storage::statistics& from, admin::vitals& into) {
  into.cache_refetches = from.refetches.value();
  into.cache_lookups = from.hits.value() + from.misses.value();
  into.cache_capacity = static_cast<std::uint64_t>(from.capacity.value());
  into.storage_timeouts = from.timeouts.value();
  into.to_descriptor_limit.refused_by_storage = from.descriptor_refusals.value();
  into.to_memory_limit.refused_by_storage = from.memory_refusals.value();
  into.to_overload.refused_by_storage = from.overloads.value();
}

}  // namespace loopserve
