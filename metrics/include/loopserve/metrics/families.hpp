#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <prometheus/metric_family.h>

#include <loopserve/metrics/instruments.hpp>

namespace loopserve::metrics {

/// Pairs of name and value. The text is copied when a sample is added.
using labels = std::vector<std::pair<std::string_view, std::string_view>>;

/// Builds the result of a Collectable's Collect(). Samples of one name share one family.
class families {
 public:
  /// Each name gets `prefix` and an underscore, unless that is empty; each sample gets `common`.
  explicit families(std::string_view prefix = {}, const labels& common = {});

  void counter(std::string_view name, std::string_view help, const labels& tags, double value);
  void gauge(std::string_view name, std::string_view help, const labels& tags, double value);
  void histogram(std::string_view name, std::string_view help, const labels& tags,
                 const histogram_snapshot& value);
  void histogram(std::string_view name, std::string_view help, const labels& tags,
                 const duration_histogram& value);
  void histogram(std::string_view name, std::string_view help, const labels& tags,
                 const count_histogram& value);

  /// Adds another Collectable's result as it is, joining families of the same name. This is how
  /// several loops share one scrape.
  void merge(std::vector<prometheus::MetricFamily> collected);

  std::vector<prometheus::MetricFamily> take() && { return std::move(families_); }

 private:
  prometheus::MetricFamily& family(std::string full_name, std::string_view help,
                                   prometheus::MetricType type);
  prometheus::ClientMetric& add(std::string_view name, std::string_view help,
                                prometheus::MetricType type, const labels& tags);

  std::string prefix_;
  std::vector<prometheus::ClientMetric::Label> common_;
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace loopserve::metrics
