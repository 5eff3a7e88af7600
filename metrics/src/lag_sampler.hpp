#pragma once

#include <algorithm>
#include <cstdint>

#include <loopserve/metrics/instruments.hpp>
#include <loopserve/observer.hpp>

namespace loopserve::metrics {

/// Measures how long an event arriving at a random instant waits until the loop looks for it.
///
/// Nothing is sent to the loop. Imagined events arrive at a steady rate, and each one's wait
/// follows from the busy period that it fell into, or is zero if the loop was asleep. So a stall
/// gets as many samples as its length deserves.
class lag_sampler {
 public:
  void resume(time_point now) { next_ = std::max(next_, now); }

  void add(const busy_period& period) {
    if (next_ >= period.end) return;
    if (const std::int64_t asleep = arrivals_before(period.due); asleep != 0) record({}, asleep);

    // A very long stall is sampled in groups, so that recording it does not cause another.
    constexpr std::int64_t most_steps = 2000;
    const std::int64_t group = 1 + arrivals_before(period.end) / most_steps;
    while (next_ < period.end) {
      const std::int64_t count = std::min(group, arrivals_before(period.end));
      record(period.end - next_ - spacing * (count - 1) / 2, count);
    }
  }

  const duration_histogram& histogram() const { return histogram_; }

 private:
  // Just off a millisecond, so as not to keep step with the program's timers.
  static constexpr duration spacing = std::chrono::microseconds{997};

  std::int64_t arrivals_before(time_point limit) const {
    return limit > next_ ? (limit - next_ + spacing - duration{1}) / spacing : 0;
  }

  void record(duration wait, std::int64_t count) {
    histogram_.observe(wait, static_cast<std::uint64_t>(count));
    next_ += spacing * count;
  }

  time_point next_;
  duration_histogram histogram_;
};

}  // namespace loopserve::metrics
