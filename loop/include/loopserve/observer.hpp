#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <loopserve/name.hpp>
#include <loopserve/phase.hpp>
#include <loopserve/time.hpp>

namespace loopserve {

class loop;

/// False in a build with LOOPSERVE_INSTRUMENTS=OFF, where observers hear of nothing that runs.
#ifdef LOOPSERVE_NO_INSTRUMENTS
inline constexpr bool instruments_enabled = false;
#else
inline constexpr bool instruments_enabled = true;
#endif

struct callback_record {
  name handler;
  phase ran_in{};
  time_point ready;  ///< when it was due, queued, or reported by the kernel
  time_point begin;
  time_point end;
  /// Immediates of one name that take under 250 ns are timed in groups of up to 32, since reading
  /// the clock would cost more than they do. `ready` is then the last one's.
  std::uint32_t count = 1;
};

struct turn_record {
  std::uint64_t number = 0;  ///< from 1
  per_phase<duration> spent;
  /// Callbacks waiting as each phase started. For `poll`, the events that the kernel reported.
  per_phase<std::size_t> depth;
};

/// The time from one look for events to the next: how long a new event could go unnoticed.
struct busy_period {
  time_point due;  ///< before `begin` if the sleep lasted longer than the loop asked for
  time_point begin;
  time_point end;
};

struct job_record {
  name op;
  std::size_t queue = 0;  ///< index into pool_status::queues
  std::size_t worker = 0;
  std::string_view subject;
  time_point submitted;  ///< these three are on the steady clock, even with injected time
  time_point begin;
  time_point end;
};

/// Hears what a loop does, on the loop's thread. It must outlive the loop or be removed from it,
/// and must neither block nor throw.
class observer {
 public:
  virtual ~observer() = default;

  virtual void on_attach(loop& /*observed*/) {}
  /// run() or run_turn() was entered.
  virtual void on_run(time_point /*now*/) {}
  virtual void on_callback(const callback_record& /*record*/) {}
  virtual void on_busy_period(const busy_period& /*period*/) {}
  /// A job came back from the pool, having run; also one that was cancelled meanwhile.
  virtual void on_job(const job_record& /*record*/) {}
  virtual void on_turn(const turn_record& /*record*/) {}

  /// Whether to call the two functions below, which few observers need. Asked once.
  virtual bool follows_steps() const { return false; }
  /// The loop reached a phase, perhaps an empty one.
  virtual void before_phase(phase /*next*/) {}
  /// Not called for Asio's handlers, which the loop learns of only when they have run.
  virtual void before_callback(name /*handler*/) {}
};

}  // namespace loopserve
