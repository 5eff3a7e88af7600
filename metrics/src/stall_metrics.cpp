#include <loopserve/metrics/stall_metrics.hpp>

namespace loopserve::metrics {

std::vector<prometheus::MetricFamily> stall_metrics::Collect() const {
  families out = options_.builder();
  for (const stall_cause cause : all_stall_causes) {
    const stall_total total = source_->total(cause);
    const labels tags{{"cause", to_string(cause)}};
    out.counter("loop_stalls_total", "Stalls that have ended, by main cause.", tags,
                static_cast<double>(total.count));
    out.counter("loop_stalled_seconds_total",
                "Length of the stalls that have ended, by main cause.", tags,
                to_seconds(total.time));
  }
  out.gauge("loop_current_stall_seconds", "Length so far of the stall in progress, or 0.", {},
            to_seconds(source_->current_stall()));
  return std::move(out).take();
}

}  // namespace loopserve::metrics
