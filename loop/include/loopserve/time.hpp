#pragma once

#include <atomic>
#include <chrono>

namespace loopserve {

using clock = std::chrono::steady_clock;
using time_point = clock::time_point;
using duration = clock::duration;

constexpr double to_seconds(duration span) { return std::chrono::duration<double>(span).count(); }

/// Replaces the steady clock for one loop.
class time_source {
 public:
  virtual ~time_source() = default;

  /// Called from any thread. Never goes backwards.
  virtual time_point now() const = 0;

  /// Called in place of a sleep until the next timer, when no pool job is outstanding.
  /// Returns false if the loop should really sleep.
  virtual bool skip_to(time_point /*deadline*/) { return false; }
};

/// Time that moves only when a test advances it, or when the loop would sleep until a timer.
class manual_time final : public time_source {
 public:
  time_point now() const override { return time_point{duration{ticks_.load()}}; }

  bool skip_to(time_point deadline) override {
    if (deadline > now()) advance(deadline - now());
    return true;
  }

  void advance(duration span) { ticks_ += span.count(); }

 private:
  // Not zero, which callers commonly use for "never".
  std::atomic<duration::rep> ticks_{duration{std::chrono::hours{1}}.count()};
};

}  // namespace loopserve
