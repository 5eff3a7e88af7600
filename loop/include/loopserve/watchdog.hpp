#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <loopserve/stall.hpp>

namespace loopserve {

class loop;

struct watchdog_options {
  duration threshold = std::chrono::milliseconds{25};
  /// Called when a stall ends, and once before if it lasts for `report_unfinished_after`. Runs on
  /// a thread of its own, so it may be slow; it must not throw.
  std::function<void(const stall&)> on_stall;
  duration report_unfinished_after = std::chrono::seconds{1};
  /// Ended stalls to remember.
  std::size_t max_records = 64;
  /// Takes the stack of a loop that is computing. Zero to do without those stacks.
  int signal = SIGRTMIN + 4;
};

struct stall_total {
  std::uint64_t count = 0;
  duration time{};
};

/// Notices when a loop stalls, and finds out where and why.
///
/// Make and destroy it on the loop's thread, or while the loop is not running; it must not outlive
/// the loop. The other functions work on any thread and never wait for the loop.
class watchdog {
 public:
  /// Throws std::invalid_argument if the program has a handler of its own for the signal, or if
  /// the loop's time is injected.
  explicit watchdog(loop& watched, watchdog_options options = {});
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  /// Reports the stalls that have ended before it returns.
  ~watchdog();

  /// Newest first, beginning with the one in progress.
  std::vector<stall> stalls() const;
  /// How long the loop has been stalled; zero unless that is past the threshold.
  duration current_stall() const;
  /// Of the stalls that have ended.
  stall_total total(stall_cause cause) const;

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace loopserve
