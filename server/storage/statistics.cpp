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
  for (const auto& [kind, count] : {std::pair{"timeout", &timeouts},
                                    {"queue_full", &full_queues},
                                    {"overload", &overloads},
                                    {"memory", &memory_refusals},
                                    {"descriptors", &descriptor_refusals},
                                    {"io", &io_errors}}) {
    out.counter("storage_errors_total", "Times that storage failed a request.", {{"kind", kind}},
                number(*count));
  }
  out.gauge("storage_watches", "Inotify watches; those of deleted folders count until replaced.",
            {}, number(watches));

  out.gauge("storage_work_bytes", "Memory claimed by reads, checks, listings and compression.", {},
            static_cast<double>(work_memory->used()));
  out.gauge("storage_work_capacity_bytes", "The most that such work may claim.", {},
            static_cast<double>(work_memory->limit()));
  out.gauge("storage_open_files", "Descriptors claimed by large files and running jobs.", {},
            static_cast<double>(descriptors->used()));
  for (const auto& [resource, of] :
       {std::pair{"memory", work_memory.get()}, {"descriptors", descriptors.get()}}) {
    out.counter("storage_shortages_total",
                "Claims that found no room, so that work had to wait or yield.",
                {{"resource", resource}}, static_cast<double>(of->refusals()));
  }
}

}  // namespace loopserve::storage
