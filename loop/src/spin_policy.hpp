#pragma once

#include <algorithm>

#include "fast_clock.hpp"

namespace loopserve::detail {

/// Decides whether a worker with nothing to do waits a moment for the next job before it sleeps.
///
/// That saves two system calls and a wake-up, if the loop is on another core and busy submitting.
/// Otherwise it is waste. So each job earns one microsecond of spinning, and each miss doubles the
/// number of sleeps before the next try.
class spin_policy {
 public:
  void job_ran() { credit_ = std::min(credit_ + credit_per_job, most_credit); }

  bool worth_trying() {
    if (skips_left_ == 0) return true;
    --skips_left_;
    return false;
  }

  template <class Condition>
  void spin_until(Condition met, fast_clock& time) {
    const time_point deadline = time.now() + credit_;
    while (!met() && time.now() < deadline) {
    }
    credit_ = std::max(deadline - time.now(), duration::zero());
    const bool hit = credit_ != duration::zero();
    penalty_ = hit ? 1 : std::min(penalty_ * 2, most_skips);
    skips_left_ = hit ? 0 : penalty_;
  }

 private:
  static constexpr duration credit_per_job = std::chrono::microseconds{1};
  static constexpr duration most_credit = std::chrono::microseconds{60};
  static constexpr unsigned most_skips = 512;

  duration credit_{};
  unsigned penalty_ = 16;
  unsigned skips_left_ = 16;
};

}  // namespace loopserve::detail
