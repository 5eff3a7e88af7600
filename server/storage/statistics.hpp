#pragma once

#include <memory>

#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/instruments.hpp>

#include "server/storage/budget.hpp"

namespace loopserve::storage {

/// Written by the loop; any thread may read.
struct statistics {
  std::shared_ptr<const budget> work_memory;
  std::shared_ptr<const budget> descriptors;

  metrics::counter hits;
  metrics::counter misses;
  /// Misses of files that were evicted not long before: those that a larger cache would spare.
  metrics::counter refetches;
  metrics::counter evictions;
  metrics::counter stale_responses;
  metrics::gauge bytes;
  metrics::gauge capacity;
  metrics::gauge entries;
  metrics::gauge watches;

  metrics::counter timeouts;
  metrics::counter full_queues;
  metrics::counter overloads;
  metrics::counter memory_refusals;
  metrics::counter descriptor_refusals;
  metrics::counter io_errors;

  void collect(metrics::families& out) const;
};

}  // namespace loopserve::storage
