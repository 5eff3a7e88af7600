#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <loopserve/pool.hpp>
#include <loopserve/status.hpp>

#include "fast_clock.hpp"
#include "system.hpp"
#include "ticket_list.hpp"
#include "waker.hpp"

namespace loopserve::detail {

template <class Visitor>
void for_each_bit(std::uint32_t bits, Visitor visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

/// What the loop, the supervisor and the workers share. A stuck worker keeps it alive.
struct pool_links {
  pool_options options;
  std::shared_ptr<loop_status> status;
  std::shared_ptr<waker> loop_waker;
  ticket_mailbox returned;
  doorbell supervisor_bell;
  /// The supervisor will look at the queues within a tick, without being rung.
  std::atomic<bool> supervisor_alert{false};
  /// The supervisor's own: it has added a thread, or found some blocked.
  bool supervisor_acted = false;

  /// Call after returning tickets, once the crew's mutex is released.
  void announce_returns() const {
    if (!returned.empty()) loop_waker->wake();
  }

  void alert_supervisor() {
    if (!supervisor_alert.load() && !supervisor_alert.exchange(true)) supervisor_bell.ring();
  }
};

/// Worker threads of one priority, and the queues that they serve.
///
/// A queue is allowed as many threads as its jobs' recent running time calls for: one if they take
/// microseconds, so that a burst costs one wake-up; and no more than there are cores, unless they
/// sleep. When its running jobs all turn out to be blocked, the supervisor raises the allowance
/// fivefold, tick after tick.
///
/// The workers and the supervisor share a mutex. The loop never takes it.
class crew : public std::enable_shared_from_this<crew> {
 public:
  /// How long a queue may go without starting a job before its running ones count as blocked.
  static constexpr duration tick = std::chrono::microseconds{400};
  static constexpr duration longest_tick = 8 * tick;

  crew(std::shared_ptr<pool_links> links, std::size_t thread_limit, bool low_priority);

  // For the loop.
  void submit(job_ticket* ticket);
  void note_dropped();

  /// Starts a thread ahead of any job. False if the system refuses it.
  bool hire_first();

  /// Starts the threads that are needed and finds stuck jobs. Returns when to be called again.
  duration supervise(std::vector<stuck_job>& newly_stuck);

  /// Returns the waiting jobs, and lets the running ones finish until `deadline`.
  void shut_down(time_point deadline);

 private:
  static constexpr std::size_t guaranteed_threads = 4;

  struct lane {
    ticket_list waiting;
    std::size_t running = 0;
    std::size_t blocked = 0;  // those of `running` that started before the current epoch
    std::uint64_t epoch = 0;
    duration typical_run{};
    duration typical_sleep{};  // the same, with a job that never slept counted as zero
    time_point last_start;
    unsigned looks = 0;  // by the supervisor, since then
  };

  struct worker {
    doorbell bell;
    job_ticket* ticket = nullptr;
    std::uint64_t epoch = 0;
    pid_t id = 0;
    bool exists = false;
    bool stuck = false;
  };

  queue_status& status_of(std::size_t queue) const { return links_->status->pool.queues[queue]; }
  std::size_t ceiling(std::size_t queue) const;
  std::size_t allowance(std::size_t queue) const;
  std::size_t startable(std::size_t queue) const;
  void publish_room(std::size_t queue);

  void sort_inbox();
  void return_to_loop(job_ticket* ticket);
  void return_dropped();
  bool wake_one();
  std::size_t recruit();
  bool held_back() const;

  void work(std::size_t index);
  job_ticket* start_next(worker& self, time_point now);
  bool may_keep_results(const job_ticket& next, time_point last_told) const;
  void finish(worker& self, bool slept);
  bool rest(std::size_t index);

  void notice_blocking(time_point now);
  bool is_computing(std::size_t queue) const;
  void find_stuck(time_point now, std::vector<stuck_job>& newly_stuck);
  bool hire(std::unique_lock<std::mutex>& lock);

  std::shared_ptr<pool_links> links_;
  std::size_t thread_limit_;
  bool low_priority_;
  std::size_t cores_ = usable_cores();

  ticket_mailbox inbox_;
  /// Workers that are awake or have been rung, and will see the inbox before they run or rest.
  alignas(64) std::atomic<std::size_t> looking_{0};
  /// By queue: whether one more job would be given a thread at once.
  alignas(64) std::array<std::atomic<bool>, pool_status::max_queues> has_room_{};
  std::atomic<bool> has_dropped_{false};
  std::vector<worker> workers_;
  /// A bit for each resting worker. The lowest is woken first, so that the others time out.
  std::vector<std::atomic<std::uint64_t>> resting_;

  alignas(64) std::mutex mutex_;
  std::array<lane, pool_status::max_queues> lanes_;
  std::uint32_t backlogged_ = 0;  // a bit for each lane with waiting jobs
  std::size_t next_lane_ = 0;
  std::size_t running_ = 0;
  std::size_t threads_ = 0;
  time_point next_stuck_check_;
  bool closing_ = false;
  bool abandoned_ = false;
  doorbell all_finished_;
};

}  // namespace loopserve::detail
