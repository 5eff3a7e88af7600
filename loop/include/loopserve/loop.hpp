#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <loopserve/callback.hpp>
#include <loopserve/name.hpp>
#include <loopserve/observer.hpp>
#include <loopserve/phase.hpp>
#include <loopserve/pool.hpp>
#include <loopserve/time.hpp>
#include <loopserve/timer.hpp>

namespace boost::asio {
class io_context;
}

namespace loopserve {

class handle;
struct loop_status;

namespace detail {
class loop_core;
}

struct loop_options {
  /// More can be added with loop::add_observer().
  loopserve::observer* observer = nullptr;
  pool_options pool;
  /// Null for the steady clock. Asio's own timers do not follow it.
  time_source* time = nullptr;
  /// The longest sleep. Waking late is how an idle loop finds that it was stopped or starved.
  duration max_sleep = std::chrono::milliseconds{100};
  /// The poll phase ends after this many handlers or this much time; the rest wait a turn.
  std::size_t poll_handler_limit = 512;
  duration poll_time_limit = std::chrono::milliseconds{10};
  /// Next-tick callbacks queued by other next-tick callbacks that run before the loop moves on.
  std::size_t nested_tick_limit = 10'000;
};

/// What keeps a loop alive.
struct keep_alive {
  std::size_t timers = 0;  ///< referenced timeouts, intervals and immediates
  std::size_t ticks = 0;
  std::size_t jobs = 0;
  std::size_t closes = 0;
  bool asio_work = false;
};

enum class drill_kind : std::uint8_t { cpu, sleep };

/// Drives an io_context through Node.js's phases: timers, pending, idle, poll, check, close.
///
/// Call it on the thread that runs it, or before it runs, unless a function says otherwise. While
/// it exists, nothing else may run the io_context, which must outlive it.
class loop {
 public:
  /// Throws std::logic_error if the context already has a loop.
  explicit loop(boost::asio::io_context& context, loop_options options = {});
  loop(const loop&) = delete;
  loop& operator=(const loop&) = delete;
  /// Destroys the callbacks that have not run. Does not wait for stuck pool threads.
  ~loop();

  /// Turns until nothing keeps the loop alive, or it or its io_context is stopped.
  ///
  /// An exception from a callback passes through. Nothing else is lost: call run() again to go on.
  /// Throws std::logic_error if the loop is already running, on this thread or another.
  void run();
  /// One turn. Returns whether run() would go on.
  bool run_turn(bool may_sleep);
  /// Makes run() return when the turn ends; if it is not running, the next run(). Any thread.
  void stop();

  timer set_timeout(duration delay, callback function);
  /// The period counts from the start of the previous call. Missed calls are not made up.
  timer set_interval(duration period, callback function);
  /// Runs in the next check phase to start.
  timer set_immediate(callback function);
  /// Runs as soon as the current callback returns.
  void next_tick(callback function);
  /// Runs in the next close phase to start. `handle` is built on it.
  void defer_close(callback function);

  /// The last clock reading: no older than the start of the current phase.
  time_point now() const;
  time_point read_clock();

  /// Whether the calling thread is inside run() or run_turn(). Any thread.
  bool on_loop_thread() const;
  /// Names the running callback.
  void name_handler(name label);
  /// Says what the running callback works on, for stall records, until it returns.
  void set_subject(std::string_view subject);

  /// Stalls the loop on purpose, in a callback named "drill". Returns at once: false for the idle
  /// phase, or if the last drill has not been taken up yet. Any thread.
  bool drill(drill_kind kind, phase where, duration length);

  /// Not from inside an observer's own functions.
  void add_observer(observer& added);
  void remove_observer(observer& removed);

  keep_alive kept_alive_by();
  /// A view that any thread may read; see <loopserve/status.hpp>.
  std::shared_ptr<const loop_status> status() const;
  boost::asio::io_context& context();
  thread_pool& pool();

 private:
  friend class handle;
  std::unique_ptr<detail::loop_core> core_;
};

}  // namespace loopserve
