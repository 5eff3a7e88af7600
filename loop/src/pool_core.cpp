#include "pool_core.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

namespace loopserve {

queue_id thread_pool::queue(std::string_view label) { return core_->queue(label); }

bool thread_pool::submit(queue_id queue, name op, std::shared_ptr<job> work,
                         submit_options options) {
  return core_->submit(queue, op, std::move(work), options);
}

void thread_pool::cancel(job& work) { core_->cancel(work); }
duration thread_pool::unanswered_for(queue_id queue) const { return core_->unanswered_for(queue); }

namespace detail {

namespace {

std::size_t spare_cores() { return std::clamp<std::size_t>(usable_cores() - 1, 1, 4); }

bool has_work(const queue_status& queue, std::uint64_t answers) {
  return queue.submitted.get() - queue.dropped.get() != answers;
}

}  // namespace

pool_core::pool_core(const pool_options& options, std::shared_ptr<loop_status> status,
                     std::shared_ptr<waker> loop_waker, timekeeper& time)
    : time_{&time}, links_{std::make_shared<pool_links>()} {
  if (options.threads_per_queue == 0 || options.total_threads == 0) {
    throw std::invalid_argument{"loopserve: the pool's thread limits must be at least 1"};
  }
  links_->options = options;
  links_->status = std::move(status);
  links_->loop_waker = std::move(loop_waker);
  const std::size_t cpu_threads = options.cpu_threads != 0 ? options.cpu_threads : spare_cores();
  blocking_crew_ = std::make_shared<crew>(links_, options.total_threads, false);
  cpu_crew_ = std::make_shared<crew>(links_, cpu_threads, true);
  add_queue("cpu", cpu_threads);
  add_queue("other", options.threads_per_queue);

  supervisor_ = start_thread_or_throw("loop-pool", [this] { supervise(); });
  if (options.keep_first_threads && !(blocking_crew_->hire_first() && cpu_crew_->hire_first())) {
    shut_down();
    throw std::system_error{EAGAIN, std::generic_category(), "starting a thread"};
  }
}

crew& pool_core::crew_of(std::size_t queue) const {
  return queue == static_cast<std::size_t>(thread_pool::cpu_queue) ? *cpu_crew_ : *blocking_crew_;
}

queue_id pool_core::add_queue(std::string_view label, std::size_t thread_limit) {
  published<std::size_t>& count = links_->status->pool.queue_count;
  queue_status& added = status_of(count.get());
  added.label = label;
  added.thread_limit = thread_limit;
  added.length_limit = links_->options.queue_length;
  count.add(1);
  return static_cast<queue_id>(count.get() - 1);
}

queue_id pool_core::queue(std::string_view label) {
  const std::size_t count = links_->status->pool.queue_count.get();
  for (std::size_t index = 0; index < count; ++index) {
    if (status_of(index).label == label) return static_cast<queue_id>(index);
  }
  if (count == pool_status::max_queues) return thread_pool::other_queue;
  return add_queue(label, links_->options.threads_per_queue);
}

bool pool_core::submit(queue_id queue, name op, std::shared_ptr<job> work, submit_options options) {
  const auto index = static_cast<std::size_t>(queue);
  if (!work || index >= links_->status->pool.queue_count.get()) {
    throw std::invalid_argument{"loopserve: submit() needs a job, and a queue of this pool"};
  }
  job_ticket& ticket = work->ticket_;
  if (ticket.stage.load(std::memory_order_relaxed) != job_stage::outside) {
    throw std::logic_error{"loopserve: the job is still in the pool"};
  }
  if (!supervisor_) return false;

  queue_status& status = status_of(index);
  progress& seen = progress_[index];
  // The first test is an upper bound from the loop's own counts, which spares a cache miss.
  const std::uint64_t unanswered =
      status.submitted.get() - status.dropped.get() - seen.answers_seen;
  if (options.bounded && unanswered >= status.length_limit &&
      status.waiting() >= status.length_limit) {
    status.refused.add(1);
    return false;
  }

  ticket.submitted = time_->read_real_clock();
  if (unanswered == 0) seen.since = time_->real() ? time_->now() : time_->read_clock();
  ticket.queue = static_cast<std::uint8_t>(index);
  ticket.op = op.value_or("job");
  ticket.referenced = options.referenced;
  ticket.cancelled = false;
  ticket.owner = std::move(work);
  ticket.stage.store(job_stage::waiting, std::memory_order_relaxed);
  if (options.referenced) ++referenced_;
  links_->status->handles.jobs.add(1);
  status.submitted.add(1);
  crew_of(index).submit(&ticket);
  return true;
}

void pool_core::stop_counting(job_ticket& ticket) {
  if (ticket.referenced) --referenced_;
  links_->status->handles.jobs.subtract(1);
}

void pool_core::cancel(job& work) {
  job_ticket& ticket = work.ticket_;
  if (ticket.stage.load() == job_stage::outside || ticket.cancelled) return;
  ticket.cancelled = true;
  stop_counting(ticket);
  job_stage expected = job_stage::waiting;
  if (ticket.stage.compare_exchange_strong(expected, job_stage::dropped)) {
    status_of(ticket.queue).dropped.add(1);
    crew_of(ticket.queue).note_dropped();
  }
}

duration pool_core::unanswered_for(queue_id queue) const {
  const auto index = static_cast<std::size_t>(queue);
  const progress& seen = progress_.at(index);
  const queue_status& status = status_of(index);
  // An answer that a busy loop has not fetched yet is still an answer.
  if (!has_work(status, seen.answers_seen) || status.finished.get() != seen.answers_seen) return {};
  return time_->now() - seen.since;
}

void pool_core::fetch_returned() {
  for (ticket_list returned = links_->returned.take_all(); !returned.empty();) {
    job_ticket* ticket = returned.pop_front();
    if (ticket->stage.load(std::memory_order_relaxed) == job_stage::started) {
      progress& seen = progress_[ticket->queue];
      ++seen.answers_seen;
      seen.since = time_->now();
    }
    collected_.push_back(ticket);
  }
}

pool_core::delivery pool_core::take() {
  job_ticket& ticket = *collected_.pop_front();
  delivery next{std::move(ticket.owner), ticket.op, ticket.ended, std::move(ticket.failure)};
  const bool ran = ticket.stage.load(std::memory_order_relaxed) == job_stage::started;
  ticket.stage.store(job_stage::outside, std::memory_order_relaxed);
  if (instruments_enabled && ran && supervisor_) {
    time_->job_returned({ticket.op, ticket.queue, ticket.worker, next.work->subject(),
                         ticket.submitted, ticket.began, ticket.ended});
  }
  if (ticket.cancelled) return {};
  stop_counting(ticket);
  return next;
}

void pool_core::supervise() {
  // The default slack of 50 µs would be a fair part of a tick.
  ::prctl(PR_SET_TIMERSLACK, 10'000UL);
  std::vector<stuck_job> newly_stuck;
  bool just_alerted = false;
  duration gap = crew::tick;
  while (!closing_.load()) {
    duration pause = std::min(blocking_crew_->supervise(newly_stuck),  //
                              cpu_crew_->supervise(newly_stuck));
    links_->announce_returns();
    for (const stuck_job& report : newly_stuck) {
      if (links_->options.on_stuck) links_->options.on_stuck(report);
    }
    newly_stuck.clear();

    // Staying alert for a tick bounds how often a stream of short jobs can ring.
    if (just_alerted) pause = std::min(pause, crew::tick);
    if (pause > crew::tick && links_->supervisor_alert.exchange(false)) {
      // Whoever needed the supervisor while it was alert did not ring, so look once more.
      just_alerted = false;
      continue;
    }
    if (pause <= crew::tick) links_->supervisor_alert.store(true);

    // Each look takes the core from a worker, so they grow rarer while none finds anything to do.
    if (std::exchange(links_->supervisor_acted, false)) gap = crew::tick;
    if (pause <= crew::tick) pause = std::exchange(gap, std::min(2 * gap, crew::longest_tick));
    const time_point before = clock::now();
    just_alerted = links_->supervisor_bell.wait(std::min<duration>(pause, std::chrono::hours{1}));
    if (clock::now() - before > 4 * crew::longest_tick) gap = crew::tick;
  }
}

void pool_core::shut_down() {
  constexpr duration grace = std::chrono::milliseconds{50};
  if (!supervisor_) return;
  closing_.store(true);
  links_->supervisor_bell.ring();
  ::pthread_join(*supervisor_, nullptr);
  supervisor_.reset();

  const time_point deadline = clock::now() + grace;
  blocking_crew_->shut_down(deadline);
  cpu_crew_->shut_down(deadline);
  for (std::size_t left = collect(); left != 0; --left) take();
}

}  // namespace detail
}  // namespace loopserve
