#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <loopserve/loop.hpp>
#include <loopserve/status.hpp>

#include "fifo.hpp"
#include "poller.hpp"
#include "pool_core.hpp"
#include "timekeeper.hpp"
#include "timer_store.hpp"
#include "waker.hpp"

namespace loopserve::detail {

/// The loop's parts, and the turn that runs them. `loop` is its public face.
class loop_core final : poller::listener {
 public:
  loop_core(boost::asio::io_context& context, loop_options options);
  loop_core(const loop_core&) = delete;
  loop_core& operator=(const loop_core&) = delete;
  ~loop_core() = default;

  /// The loop that the calling thread is running, or null.
  static loop_core* current();

  void run();
  bool run_turn(bool may_sleep);
  void defer_close(callback function);
  void discard_callbacks();

  void request_stop();
  bool request_drill(drill_kind kind, phase where, duration length);

 private:
  friend class loopserve::loop;
  friend class loopserve::handle;
  friend void loopserve::name_current_handler(name) noexcept;

  class running_scope;

  struct deferred {
    callback function;
    time_point queued;
  };

  void turn(bool may_sleep);
  void run_timers();
  void run_interval(timer_store::firing& fired);
  void run_pending();
  void wait_for_events(bool may_sleep);
  void run_asio_handlers();
  void run_immediates();
  void run_closes();

  /// Leaves it to the caller to end the callback, unless it throws.
  template <class Function>
  void call(name label, time_point ready, Function&& function);
  /// Runs and times a callback, and then the next-tick callbacks.
  template <class Function>
  void invoke(name label, time_point ready, Function&& function);
  void run_ticks();

  int sleep_length_ms();
  void on_events(std::size_t ready, bool handlers_follow) override;
  void start_polling();

  bool alive();
  bool should_go_on();
  void start_requested_drill();

  loop_options options_;
  std::shared_ptr<loop_status> status_;
  std::shared_ptr<waker> waker_;
  std::shared_ptr<timer_store> timers_;
  timekeeper time_;
  poller poller_;
  pool_core jobs_;
  thread_pool pool_{jobs_};
  fifo<deferred> ticks_;
  fifo<deferred> closes_;
  time_point events_seen_;
  time_point next_look_;
  bool known_alive_ = false;  // no callback has run since alive() said so

  std::atomic<bool> running_{false};
  std::atomic<bool> stop_requested_{false};
  std::atomic<std::uint64_t> requested_drill_{0};
};

}  // namespace loopserve::detail
