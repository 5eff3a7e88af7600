#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <loopserve/phase.hpp>
#include <loopserve/time.hpp>

namespace loopserve {

enum class stall_cause : std::uint8_t {
  cpu,      ///< the loop's thread was computing
  blocked,  ///< it was waiting in the kernel
  starved,  ///< it was not given a CPU
};

inline constexpr std::array all_stall_causes{stall_cause::cpu, stall_cause::blocked,
                                             stall_cause::starved};

enum class starvation : std::uint8_t {
  none,
  throttled,  ///< by the cgroup's CPU quota
  busy_host,  ///< other threads had the CPU
  stopped,    ///< SIGSTOP, a debugger, a frozen cgroup or a paused virtual machine
};

std::string_view to_string(stall_cause cause);
std::string_view to_string(starvation reason);

/// A time during which the loop did not look for events.
struct stall {
  std::uint64_t id = 0;  ///< from 1; the same while in progress and once ended
  bool in_progress = false;
  time_point begin;
  std::chrono::system_clock::time_point started_at;
  loopserve::duration duration{};

  /// Of the longest callback. The phase is `idle` if the loop overslept.
  loopserve::phase phase{};
  std::string handler;
  std::string subject;

  std::uint64_t callbacks = 0;
  loopserve::duration longest_callback{};
  /// No single callback is to blame.
  bool many_short_callbacks = false;

  /// The largest of the three parts, which add up to `duration`.
  stall_cause cause{};
  loopserve::duration cpu{};
  loopserve::duration blocked{};
  loopserve::duration starved{};

  /// If blocked: the call's name, or "page fault".
  std::string system_call;
  /// If starved.
  starvation starved_by = starvation::none;
  /// Function names, innermost first. Empty if starved for over three quarters of the time.
  std::vector<std::string> stack;
};

/// One JSON object; docs/stalls.md lists the fields.
std::string to_json(const stall& record);
/// One line for a person, without the stack or the subject.
std::string describe(const stall& record);

}  // namespace loopserve
