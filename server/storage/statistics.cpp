#include "server/storage/statistics.hpp"

namespace loopserve::storage {

void statistics::collect(metrics::families& out) const {
  const auto number = [](const auto& instrument) {
    return static_cast<double>(instrument.value());
  };
  out.counter("cache_hits_total", "Lookups answered from the cache.", {}, number(hits));
  out.counter("cache_misses_total", "Lookups answered by reading storage.", {}, number(misses));
  out.counter("cache_refetches_total", "Reads of files that had been evicted not long before.", {},
              number(refetches));
  out.counter("cache_evictions_total", "Entries removed to make room.", {}, number(evictions));
  out.counter("cache_stale_responses_total",
              "Responses made from the last confirmed copy because storage did not answer.", {},
              number(stale_responses));
  out.gauge("cache_size_bytes", "Memory that the cache holds, overheads included.", {},
            number(bytes));
  out.gauge("cache_capacity_bytes", "The most that the cache may hold.", {}, number(capacity));
  out.gauge("cache_entries", "Files, folders and absences in the cache.", {}, number(entries));
  for (const auto& [kind, count] :
       {std::pair{"timeout", &timeouts}, {"queue_full", &full_queues}, {"io", &io_errors}}) {
    out.counter("storage_errors_total", "Times that storage failed a request.", {{"kind", kind}},
                number(*count));
  }
  out.gauge("storage_watches", "Inotify watches; those of deleted folders count until replaced.",
            {}, number(watches));
}

}  // namespace loopserve::storage
