// The part of a crew that runs on the supervising thread.

#include <algorithm>

#include "crew.hpp"

namespace loopserve::detail {

duration crew::supervise(std::vector<stuck_job>& newly_stuck) {
  constexpr duration retry_after_refusal = std::chrono::milliseconds{20};
  constexpr duration longest_check_gap = std::chrono::seconds{1};

  // A low-priority worker can be off the CPU for long with the mutex held.
  std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock && low_priority_) return tick;
  if (!lock) lock.lock();

  const time_point now = clock::now();
  const bool sweep = has_dropped_.exchange(false);
  sort_inbox();
  if (sweep) return_dropped();
  notice_blocking(now);
  const duration check_gap =
      std::clamp(links_->options.stuck_after / 8, 2 * tick, longest_check_gap);
  if (now >= next_stuck_check_) {
    find_stuck(now, newly_stuck);
    next_stuck_check_ = now + check_gap;
  }
  while (recruit() != 0) {
    links_->supervisor_acted = true;
    if (!hire(lock)) return retry_after_refusal;
  }
  if (sweep || held_back()) return tick;
  return threads_ != 0 ? check_gap : duration::max();
}

void crew::notice_blocking(time_point now) {
  // After that, a job holds up the others as much as if it slept. It is not a time, since a CPU
  // quota stops this thread along with the job.
  constexpr unsigned looks_at_computation = 8;
  for_each_bit(backlogged_, [&](std::size_t queue) {
    lane& line = lanes_[queue];
    if (line.running < allowance(queue) || now - line.last_start < tick / 2) return;
    if (++line.looks < looks_at_computation && is_computing(queue)) return;
    links_->supervisor_acted = true;
    line.blocked = line.running;
    ++line.epoch;
    publish_room(queue);
  });
}

// Asks about one thread only, so that a look stays cheap.
bool crew::is_computing(std::size_t queue) const {
  const auto found = std::ranges::find_if(workers_, [&](const worker& each) {
    return each.ticket != nullptr && each.ticket->queue == queue &&
           each.epoch == lanes_[queue].epoch;
  });
  return found != workers_.end() && thread_state(open_task_file(found->id, "stat")) == 'R';
}

void crew::find_stuck(time_point now, std::vector<stuck_job>& newly_stuck) {
  if (running_ == 0) return;
  for (worker& each : workers_) {
    const job_ticket* ticket = each.ticket;
    if (ticket == nullptr || each.stuck || now - ticket->began < links_->options.stuck_after) {
      continue;
    }
    each.stuck = true;
    queue_status& queue = status_of(ticket->queue);
    queue.stuck.add(1);
    newly_stuck.push_back(
        {ticket->op, queue.label, std::string{ticket->owner->subject()}, now - ticket->began});
  }
}

bool crew::hire_first() {
  std::unique_lock lock{mutex_};
  return hire(lock);
}

bool crew::hire(std::unique_lock<std::mutex>& lock) {
  const auto vacant = std::ranges::find(workers_, false, &worker::exists);
  if (vacant == workers_.end()) return false;
  const auto index = static_cast<std::size_t>(vacant - workers_.begin());
  pool_status& status = links_->status->pool;
  vacant->exists = true;
  ++threads_;
  ++status.threads;
  ++looking_;

  lock.unlock();
  const auto thread = start_thread(low_priority_ ? name{"loop-cpu"} : name{"loop-worker"},
                                   links_->options.stack_size,
                                   [self = shared_from_this(), index] { self->work(index); });
  if (thread) ::pthread_detach(*thread);
  lock.lock();
  if (thread) return true;

  vacant->exists = false;
  --threads_;
  --status.threads;
  --looking_;
  status.thread_failures.add(1);
  return false;
}

}  // namespace loopserve::detail
