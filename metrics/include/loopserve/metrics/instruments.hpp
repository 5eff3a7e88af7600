#pragma once

// Each instrument has one writing thread, and can be read from any. Recording takes no lock,
// uses no locked instruction and allocates nothing.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <loopserve/published.hpp>
#include <loopserve/time.hpp>

namespace loopserve::metrics {

class counter {
 public:
  void add(std::uint64_t amount = 1) { value_.add(amount); }
  std::uint64_t value() const { return value_.get(); }

 private:
  published<std::uint64_t> value_;
};

class gauge {
 public:
  void set(std::int64_t value) { value_.set(value); }
  void add(std::int64_t amount) { value_.add(amount); }
  std::int64_t value() const { return value_.get(); }

 private:
  published<std::int64_t> value_;
};

/// A histogram at one moment. Durations are in seconds.
struct histogram_snapshot {
  struct bucket {
    double upper_bound = 0;  ///< inclusive; infinite in the last
    std::uint64_t cumulative_count = 0;
  };

  std::vector<bucket> buckets;
  std::uint64_t count = 0;
  double sum = 0;

  double mean() const { return count == 0 ? 0 : sum / static_cast<double>(count); }
  /// Interpolates within a bucket, as Prometheus does. Zero if there are no observations.
  double quantile(double fraction) const;
  /// What was observed after `earlier`, which is empty or from the same histogram.
  histogram_snapshot since(const histogram_snapshot& earlier) const;
  /// Adds the observations of a histogram with the same buckets.
  void merge(const histogram_snapshot& other);
};

/// Buckets at 1, 2.5 and 5 times each power of ten, from 1 µs to 10 s.
class duration_histogram {
 public:
  static constexpr auto bounds = [] {
    std::array<std::uint64_t, 22> nanoseconds{1'000, 2'500, 5'000};
    for (std::size_t i = 3; i < nanoseconds.size(); ++i) nanoseconds[i] = nanoseconds[i - 3] * 10;
    return nanoseconds;
  }();

  void observe(duration value, std::uint64_t count = 1) {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max(value, duration::zero()).count());
    counts_[bucket_of(nanoseconds)].add(count);
    sum_.add(static_cast<double>(static_cast<std::int64_t>(nanoseconds * count)));
  }

  /// observe(0), for less.
  void observe_zero() { counts_[0].add(1); }

  histogram_snapshot snapshot() const;

 private:
  // By bit width, the first bucket that could hold such a value. Bounds are at least a factor of
  // two apart, so the value belongs in that one or the next.
  static constexpr auto first_candidate = [] {
    std::array<std::uint8_t, 65> table{};
    for (std::size_t width = 1; width < table.size(); ++width) {
      const std::uint64_t least = std::uint64_t{1} << (width - 1);
      for (const std::uint64_t bound : bounds) {
        if (bound < least) ++table[width];
      }
    }
    return table;
  }();

  static std::size_t bucket_of(std::uint64_t nanoseconds) {
    const std::size_t first =
        first_candidate[static_cast<std::size_t>(std::bit_width(nanoseconds))];
    return first < bounds.size() && nanoseconds > bounds[first] ? first + 1 : first;
  }

  // Nanoseconds, as a double: concurrent requests can add up to more than 64 bits hold.
  published<double> sum_;
  std::array<published<std::uint64_t>, bounds.size() + 1> counts_;
};

/// Buckets at 0 and at each power of two up to 4096.
class count_histogram {
 public:
  static constexpr std::size_t finite_buckets = 14;

  void observe(std::uint64_t value) {
    if (value == 0) {
      counts_[0].add(1);
      return;
    }
    const auto bucket = static_cast<std::size_t>(std::bit_width(value - 1)) + 1;
    counts_[std::min(bucket, finite_buckets)].add(1);
    sum_.add(value);
  }

  histogram_snapshot snapshot() const;

 private:
  published<std::uint64_t> sum_;
  std::array<published<std::uint64_t>, finite_buckets + 1> counts_;
};

}  // namespace loopserve::metrics
