#pragma once

#include <algorithm>
#include <cstdint>

#include <loopserve/time.hpp>

namespace loopserve::detail {

/// The steady clock for one thread, at well under half the cost.
///
/// Where the kernel itself keeps time by the CPU's cycle counter, this extrapolates from it, for at
/// most a millisecond past a real reading. A counter that jumps either way forces a real reading,
/// so no error can build up.
class fast_clock {
 public:
  fast_clock();

  time_point now() {
    const std::uint64_t elapsed = cycles() - anchor_cycles_;
    const time_point reading = elapsed < window_
                                   ? anchor_ + duration{(elapsed * scale_) >> scale_bits}
                                   : read_and_anchor();
    last_ = std::max(last_, reading);
    return last_;
  }

 private:
  static constexpr unsigned scale_bits = 32;

  static std::uint64_t cycles() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  time_point read_and_anchor();

  std::uint64_t anchor_cycles_ = 0;
  std::uint64_t window_ = 0;  // cycles; zero until calibrated
  std::uint64_t scale_ = 0;   // nanoseconds per cycle, in fixed point
  time_point anchor_;
  time_point last_;
  std::uint64_t baseline_cycles_ = 0;
  time_point baseline_;
  bool usable_;
};

}  // namespace loopserve::detail
