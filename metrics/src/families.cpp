#include <algorithm>
#include <iterator>
#include <stdexcept>

#include <loopserve/metrics/families.hpp>
#include <loopserve/text.hpp>

namespace loopserve::metrics {

namespace {

using prometheus::MetricType;

void append_labels(std::vector<prometheus::ClientMetric::Label>& to, const labels& tags) {
  // One invalid byte, say in a mount's path, would make Prometheus reject the whole scrape.
  for (const auto& [key, value] : tags) to.push_back({std::string{key}, to_valid_utf8(value)});
}

}  // namespace

families::families(std::string_view prefix, const labels& common) : prefix_{prefix} {
  if (!prefix_.empty()) prefix_ += '_';
  append_labels(common_, common);
}

void families::counter(std::string_view name, std::string_view help, const labels& tags,
                       double value) {
  add(name, help, MetricType::Counter, tags).counter.value = value;
}

void families::gauge(std::string_view name, std::string_view help, const labels& tags,
                     double value) {
  add(name, help, MetricType::Gauge, tags).gauge.value = value;
}

void families::histogram(std::string_view name, std::string_view help, const labels& tags,
                         const histogram_snapshot& value) {
  auto& sample = add(name, help, MetricType::Histogram, tags).histogram;
  sample.sample_count = value.count;
  sample.sample_sum = value.sum;
  sample.bucket.reserve(value.buckets.size());
  for (const auto& bucket : value.buckets) {
    sample.bucket.push_back({bucket.cumulative_count, bucket.upper_bound});
  }
}

void families::histogram(std::string_view name, std::string_view help, const labels& tags,
                         const duration_histogram& value) {
  histogram(name, help, tags, value.snapshot());
}

void families::histogram(std::string_view name, std::string_view help, const labels& tags,
                         const count_histogram& value) {
  histogram(name, help, tags, value.snapshot());
}

void families::merge(std::vector<prometheus::MetricFamily> collected) {
  for (prometheus::MetricFamily& each : collected) {
    auto& samples = family(std::move(each.name), each.help, each.type).metric;
    std::ranges::move(each.metric, std::back_inserter(samples));
  }
}

prometheus::MetricFamily& families::family(std::string full_name, std::string_view help,
                                           MetricType type) {
  const auto found = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
  if (found == families_.end()) {
    families_.push_back({std::move(full_name), std::string{help}, type, {}});
    return families_.back();
  }
  if (found->type != type) throw std::logic_error{"metric " + full_name + " has two types"};
  return *found;
}

prometheus::ClientMetric& families::add(std::string_view name, std::string_view help,
                                        MetricType type, const labels& tags) {
  auto& sample = family(prefix_ + std::string{name}, help, type).metric.emplace_back();
  sample.label = common_;
  append_labels(sample.label, tags);
  return sample;
}

}  // namespace loopserve::metrics
