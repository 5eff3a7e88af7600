#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cmath>

#include <loopserve/metrics/process.hpp>

#include "tests/unit/loop/fixture.hpp"
#include "tests/unit/metrics/samples.hpp"

namespace loopserve::testing {
namespace {

double bound_holding(const metrics::histogram_snapshot& one_value) {
  return std::ranges::find(one_value.buckets, 1U,
                           &metrics::histogram_snapshot::bucket::cumulative_count)
      ->upper_bound;
}

double duration_bucket(duration value) {
  metrics::duration_histogram histogram;
  histogram.observe(value);
  return bound_holding(histogram.snapshot());
}

TEST(duration_histogram, puts_each_value_under_the_least_bound_that_holds_it) {
  const auto& bounds = metrics::duration_histogram::bounds;
  std::vector<std::uint64_t> edges{bounds.begin(), bounds.end()};
  for (unsigned bit = 0; bit < 62; ++bit) edges.push_back(std::uint64_t{1} << bit);
  for (const std::uint64_t edge : edges) {
    for (const std::uint64_t value : {edge - 1, edge, edge + 1}) {
      const auto* bound = std::ranges::lower_bound(bounds, value);
      EXPECT_EQ(duration_bucket(duration{value}),
                bound == bounds.end() ? INFINITY : static_cast<double>(*bound) / 1e9)
          << value;
    }
  }
  EXPECT_EQ(duration_bucket(-1s), 1e-6);
  EXPECT_EQ(duration_bucket(10s), 10);
}

TEST(count_histogram, has_a_bucket_for_zero_and_for_each_power_of_two) {
  const std::vector<std::pair<unsigned, double>> cases{
      {0, 0}, {1, 1}, {2, 2}, {3, 4}, {4, 4}, {4096, 4096}, {4097, INFINITY}};
  for (const auto& [value, bound] : cases) {
    metrics::count_histogram histogram;
    histogram.observe(value);
    EXPECT_EQ(bound_holding(histogram.snapshot()), bound);
    EXPECT_EQ(histogram.snapshot().sum, value);
  }
}

TEST(histogram_snapshot, gives_quantiles_of_the_time_between_two) {
  metrics::duration_histogram histogram;
  EXPECT_EQ(histogram.snapshot().quantile(0.5), 0);
  histogram.observe(1min, 1000);
  const metrics::histogram_snapshot earlier = histogram.snapshot();
  EXPECT_EQ(earlier.quantile(0.5), 10);
  histogram.observe(2ms, 90);
  histogram.observe(800ms, 10);
  metrics::histogram_snapshot between = histogram.snapshot().since(earlier);
  EXPECT_EQ(between.count, 100);
  EXPECT_NEAR(between.mean(), 0.0818, 1e-9);
  EXPECT_NEAR(between.quantile(0.45), 0.00175, 1e-9);
  EXPECT_NEAR(between.quantile(0.95), 0.75, 1e-9);
  between.merge(earlier);
  EXPECT_EQ(between.quantile(0.05), histogram.snapshot().quantile(0.05));
}

TEST(families, join_samples_of_one_name_and_keep_labels_valid) {
  metrics::counter requests;
  requests.add();
  requests.add(2);
  metrics::families out{"app", {{"loop", "a"}}};
  out.counter("requests_total", "Requests.", {{"code", "200"}},
              static_cast<double>(requests.value()));
  out.counter("requests_total", "Requests.", {{"code", "\xff"}}, 1);
  EXPECT_THROW(out.gauge("requests_total", "Requests.", {}, 1), std::logic_error);
  const collection all = std::move(out).take();
  EXPECT_EQ(all.size(), 1);
  EXPECT_EQ(sample_of(all, "app_requests_total", {{"loop", "a"}, {"code", "200"}}).counter.value,
            3);
  EXPECT_EQ(sample_of(all, "app_requests_total", {{"code", "\xef\xbf\xbd"}}).counter.value, 1);
}

TEST(process_metrics, follow_the_process) {
  const metrics::process_metrics process;
  const collection before = process.Collect();
  std::array<int, 50> extra{};
  for (int& descriptor : extra) descriptor = ::open("/dev/null", O_RDONLY);
  const std::vector<char> ballast(32U << 20U, 'x');
  const collection after = process.Collect();
  for (const int descriptor : extra) ::close(descriptor);
  const auto growth = [&](std::string_view name) {
    return sample_of(after, name).gauge.value - sample_of(before, name).gauge.value;
  };
  // The pool threads of earlier tests may still be letting go of theirs.
  EXPECT_NEAR(growth("process_open_fds"), 50, 3);
  EXPECT_GT(growth("process_resident_memory_bytes"), 30e6);
  EXPECT_GT(sample_of(after, "process_cpu_seconds_total").counter.value,
            sample_of(before, "process_cpu_seconds_total").counter.value);
  EXPECT_NEAR(sample_of(after, "process_start_time_seconds").gauge.value,
              static_cast<double>(std::time(nullptr)), 120);
}

TEST(process_metrics, are_not_misled_by_the_programs_name) {
  const auto size = [] {
    return sample_of(metrics::process_metrics{}.Collect(), "process_virtual_memory_bytes")
        .gauge.value;
  };
  std::array<char, 16> usual_name{};
  ::pthread_getname_np(::pthread_self(), usual_name.data(), usual_name.size());
  const double expected = size();
  for (const char* name : {"my server", "a) R (b) 1 2", "two\nlines", ""}) {
    ::pthread_setname_np(::pthread_self(), name);
    EXPECT_NEAR(size(), expected, expected / 2) << name;
  }
  ::pthread_setname_np(::pthread_self(), usual_name.data());
}

}  // namespace
}  // namespace loopserve::testing
