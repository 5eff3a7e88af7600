#include <cmath>
#include <limits>

#include <loopserve/metrics/instruments.hpp>

namespace loopserve::metrics {

namespace {

template <class Counts, class Bound>
histogram_snapshot accumulate(const Counts& counts, double sum, Bound bound_of) {
  histogram_snapshot result{.sum = sum};
  result.buckets.reserve(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    // The total comes from the same readings as the buckets, so the two always agree.
    result.count += counts[i].get();
    const bool last = i + 1 == counts.size();
    result.buckets.push_back(
        {last ? std::numeric_limits<double>::infinity() : bound_of(i), result.count});
  }
  return result;
}

}  // namespace

histogram_snapshot duration_histogram::snapshot() const {
  return accumulate(counts_, sum_.get() / 1e9,
                    [](std::size_t i) { return static_cast<double>(bounds[i]) / 1e9; });
}

histogram_snapshot count_histogram::snapshot() const {
  return accumulate(counts_, static_cast<double>(sum_.get()), [](std::size_t i) {
    return static_cast<double>((std::uint64_t{1} << i) >> 1U);
  });
}

double histogram_snapshot::quantile(double fraction) const {
  const double rank = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(count);
  bucket below;
  for (const bucket& each : buckets) {
    const auto inside = static_cast<double>(each.cumulative_count - below.cumulative_count);
    if (inside > 0 && static_cast<double>(each.cumulative_count) >= rank) {
      if (std::isinf(each.upper_bound)) return below.upper_bound;
      const double share = (rank - static_cast<double>(below.cumulative_count)) / inside;
      return below.upper_bound + share * (each.upper_bound - below.upper_bound);
    }
    below = each;
  }
  return 0;
}

histogram_snapshot histogram_snapshot::since(const histogram_snapshot& earlier) const {
  histogram_snapshot result = *this;
  result.count -= earlier.count;
  result.sum -= earlier.sum;
  for (std::size_t i = 0; i < std::min(buckets.size(), earlier.buckets.size()); ++i) {
    result.buckets[i].cumulative_count -= earlier.buckets[i].cumulative_count;
  }
  return result;
}

void histogram_snapshot::merge(const histogram_snapshot& other) {
  count += other.count;
  sum += other.sum;
  for (std::size_t i = 0; i < other.buckets.size(); ++i) {
    if (i == buckets.size()) buckets.push_back({other.buckets[i].upper_bound, 0});
    buckets[i].cumulative_count += other.buckets[i].cumulative_count;
  }
}

}  // namespace loopserve::metrics
