#pragma once

#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/instruments.hpp>

namespace loopserve::storage {

/// Written by the loop; any thread may read.
struct statistics {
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
  metrics::counter io_errors;

  void collect(metrics::families& out) const;
};

}  // namespace loopserve::storage
