#pragma once

#include <cstdint>

#include <loopserve/observer.hpp>
#include <loopserve/status.hpp>

#include "history.hpp"
#include "stalls/thread_probe.hpp"

namespace loopserve::detail {

/// What the loop itself knows about a stall.
struct stall_outline {
  time_point begin;
  time_point end;
  duration cpu{};
  std::uint64_t callbacks = 0;
  // The longest callback.
  std::uint64_t serial = 0;  ///< loop_status::callbacks while it ran
  duration longest{};
  name handler;
  short_text subject;
  phase where{};
};

/// The watchdog's part on the loop's thread. It is the loop that closes each record, since
/// whatever stops or throttles the process stops the watchdog's thread too.
class lookout final : public observer {
 public:
  /// Values of loop_status::watcher_parked.
  static constexpr std::uint32_t ticking = 0;
  static constexpr std::uint32_t parked = 1;
  static constexpr std::uint32_t summoned = 2;

  lookout(const loop_status& status, duration threshold, int signal);

  void on_run(time_point now) override;
  void on_callback(const callback_record& record) override;
  void on_busy_period(const busy_period& period) override;

  /// Wakes the watchdog's thread. Any thread.
  void summon() const;

  history<stall_outline> ended{64};
  /// The threads that have run the loop; the last is the present one.
  history<thread_identity> threads{4};
  /// The thread's CPU time, to within 2 ms, and the loop's callback count, as this period began.
  published<duration> cpu_at_start;
  published<std::uint64_t> callbacks_at_start;

 private:
  void adopt_calling_thread();
  void read_cpu_time();
  void close_records(const busy_period& period);

  const loop_status* status_;
  duration threshold_;
  int signal_;
  bool signal_unblocked_ = false;
  stall_outline current_;
  duration estimated_{};  // busy time taken for CPU time since the last real reading
  std::uint32_t periods_estimated_ = 0;
};

}  // namespace loopserve::detail
