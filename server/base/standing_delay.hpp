#pragma once

#include <chrono>

#include <loopserve/time.hpp>

namespace loopserve {

/// Tells a queue that is overloaded from one that has had a burst: in the first, even the luckiest
/// work is late. It belongs to one thread.
class standing_delay {
 public:
  /// For how long all work must be late.
  static constexpr std::chrono::milliseconds onset{500};
  /// Shedding makes some work prompt again, so the verdict stands until none is late for this long.
  static constexpr std::chrono::seconds recovery{1};

  /// Work that waits longer than `limit` is late. With zero, none is.
  explicit standing_delay(duration limit = {}) : limit_{limit} {}

  void note(duration waited, time_point now) {
    if (now >= forget_at_) standing_ = in_late_run_ = false;
    if (limit_ == duration::zero() || waited <= limit_) {
      in_late_run_ = false;
      return;
    }
    if (!in_late_run_) late_since_ = now;
    in_late_run_ = true;
    standing_ = standing_ || now - late_since_ >= onset;
    forget_at_ = now + recovery;
  }

  bool holds(time_point now) const { return standing_ && now < forget_at_; }
  duration limit() const { return limit_; }

 private:
  duration limit_;
  time_point late_since_;
  time_point forget_at_;
  bool in_late_run_ = false;
  bool standing_ = false;
};

}  // namespace loopserve
