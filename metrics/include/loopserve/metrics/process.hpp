#pragma once

#include <vector>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

namespace loopserve::metrics {

/// The standard `process_*` metrics, read from /proc at each scrape. They take no prefix.
class process_metrics final : public prometheus::Collectable {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override;
};

}  // namespace loopserve::metrics
