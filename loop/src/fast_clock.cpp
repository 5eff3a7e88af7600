#include "fast_clock.hpp"

#include <cmath>

#include "system.hpp"

namespace loopserve::detail {

namespace {

bool kernel_trusts_cycle_counter() {
  static const bool trusted =
      read_kernel_file(open_to_read(
          "/sys/devices/system/clocksource/clocksource0/current_clocksource")) == "tsc\n";
  return trusted;
}

}  // namespace

fast_clock::fast_clock() : usable_{kernel_trusts_cycle_counter()} {}

time_point fast_clock::read_and_anchor() {
  constexpr std::uint64_t longest_clean_read = 2000;  // cycles
  constexpr duration calibration = std::chrono::milliseconds{5};
  constexpr double window_nanoseconds = 1e6;

  if (!usable_) return clock::now();
  const std::uint64_t before = cycles();
  const time_point reading = clock::now();
  const std::uint64_t after = cycles();
  // Interrupted in between, so the two clocks cannot be paired.
  if (after - before > longest_clean_read) return reading;

  anchor_ = reading;
  anchor_cycles_ = after;
  if (reading - baseline_ < calibration) return reading;

  const double rate = static_cast<double>((reading - baseline_).count()) /
                      static_cast<double>(after - baseline_cycles_);
  const bool plausible = baseline_cycles_ != 0 && rate > 0.05 && rate < 5;
  const auto scale = plausible ? static_cast<std::uint64_t>(std::ldexp(rate, scale_bits)) : 0;
  // Two calibrations in a row must agree to 0.1%; one that spans a suspend or a migration will not.
  const bool confirmed = std::max(scale, scale_) - std::min(scale, scale_) < scale / 1000;
  window_ = confirmed ? static_cast<std::uint64_t>(window_nanoseconds / rate) : 0;
  scale_ = scale;
  baseline_ = reading;
  baseline_cycles_ = after;
  return reading;
}

}  // namespace loopserve::detail
