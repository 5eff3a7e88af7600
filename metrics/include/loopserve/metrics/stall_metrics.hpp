#pragma once

#include <utility>
#include <vector>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

namespace loopserve::metrics {

/// The stall metrics of a watchdog, which must outlive this.
class stall_metrics final : public prometheus::Collectable {
 public:
  explicit stall_metrics(const watchdog& source, loop_metrics_options options = {})
      : source_{&source}, options_{std::move(options)} {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const watchdog* source_;
  loop_metrics_options options_;
};

}  // namespace loopserve::metrics
