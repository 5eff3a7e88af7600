#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <loopserve/stall.hpp>

#include "stalls/lookout.hpp"

namespace loopserve::detail {

/// Counters that say why a thread had no CPU.
struct scheduler_reading {
  time_point taken;
  std::optional<duration> run_queue;
  duration throttled{};
};

/// One look at the loop's thread.
struct thread_sample {
  time_point taken;
  duration cpu{};  ///< used since the busy period began
  std::optional<duration> run_queue;
  bool blocked = false;
  /// How much longer than it asked for the watchdog slept before this look.
  duration overslept{};
};

/// What was seen of one callback.
struct sighting {
  std::uint64_t serial = 0;
  time_point first_seen;
  time_point last_seen;
  name handler;
  phase where{};
  std::string subject;
  unsigned times_running = 0;
  unsigned times_blocked = 0;
  std::vector<std::uintptr_t> running_stack;
  std::vector<std::uintptr_t> blocked_stack;
  std::string system_call;
};

/// A stall whose stack is still addresses.
struct raw_stall {
  stall record;
  std::vector<std::uintptr_t> addresses;
};

/// What the watchdog saw of one busy period, and the verdict that follows from it. Does no I/O.
class evidence {
 public:
  /// The watchdog looks at a stalled loop at least this often, unless it is frozen too.
  static constexpr duration longest_sample_gap = std::chrono::milliseconds{10};

  evidence(time_point begin, const scheduler_reading& before);

  time_point begin() const { return begin_; }
  void add(const thread_sample& sample);
  /// Makes one if the callback is new. The reference lasts until the next call.
  sighting& sighting_of(std::uint64_t serial, time_point now);

  /// For a stall in progress, as of the last sample.
  stall_outline outline_so_far(std::uint64_t callbacks) const;
  raw_stall conclude(const stall_outline& outline, const scheduler_reading& after) const;

 private:
  const sighting* longest_sighting() const;
  duration blocked_unseen(const scheduler_reading& after) const;
  starvation explain_starvation(duration starved, const scheduler_reading& after) const;

  time_point begin_;
  scheduler_reading before_;
  thread_sample last_;
  duration blocked_{};
  duration seen_runnable_{};  // off the CPU, though not blocked
  duration unexplained_{};    // the part of that not spent in the run queue
  std::vector<sighting> sightings_;
};

}  // namespace loopserve::detail
