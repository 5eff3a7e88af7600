#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <prometheus/metric_family.h>

#include <loopserve/metrics/families.hpp>

namespace loopserve::testing {

using collection = std::vector<prometheus::MetricFamily>;

/// The first sample of that name with all of these labels.
inline prometheus::ClientMetric sample_of(const collection& all, std::string_view name,
                                          const metrics::labels& tags = {}) {
  for (const prometheus::MetricFamily& family : all) {
    if (family.name != name) continue;
    for (const prometheus::ClientMetric& sample : family.metric) {
      const auto present = [&](const auto& tag) {
        const prometheus::ClientMetric::Label wanted{std::string{tag.first},
                                                     std::string{tag.second}};
        return std::ranges::count(sample.label, wanted) != 0;
      };
      if (std::ranges::all_of(tags, present)) return sample;
    }
  }
  throw std::out_of_range{"no such sample of " + std::string{name}};
}

}  // namespace loopserve::testing
