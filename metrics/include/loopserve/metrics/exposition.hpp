#pragma once

#include <string>
#include <vector>

#include <prometheus/metric_family.h>

namespace loopserve::metrics {

/// Prometheus's text format. It says what prometheus::TextSerializer would, without the cost of an
/// ostream and of printf, which is most of a scrape.
std::string to_text(const std::vector<prometheus::MetricFamily>& collected);

}  // namespace loopserve::metrics
