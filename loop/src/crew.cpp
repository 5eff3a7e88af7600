#include "crew.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "spin_policy.hpp"

namespace loopserve::detail {

namespace {

constexpr std::size_t word_bits = 64;
// A job this long is worth the cost of waking a thread for it.
constexpr duration run_per_thread = std::chrono::microseconds{50};

// Jobs that ended after their loop. Their destructors belong on the loop's thread, so they never
// run; this keeps them reachable, for leak checkers.
ticket_mailbox orphans;

thread_local waker* own_loop = nullptr;

void lower_own_priority() {
  constexpr int steps = 10;
  const auto self = static_cast<id_t>(::gettid());
  ::setpriority(PRIO_PROCESS, self, ::getpriority(PRIO_PROCESS, self) + steps);
}

// A worker that is woken on the loop's core then leaves it to finish its turn, and finds all the
// turn's jobs waiting. Its share of the CPU stays the same.
void wait_for_the_core() {
  const sched_param none{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &none);
}

void run_job(job_ticket& ticket, fast_clock& time) {
  try {
    ticket.owner->work();
  } catch (...) {
    ticket.failure = std::current_exception();
  }
  ticket.ended = std::max(time.now(), ticket.began);
}

}  // namespace

crew::crew(std::shared_ptr<pool_links> links, std::size_t thread_limit, bool low_priority)
    : links_{std::move(links)},
      thread_limit_{thread_limit},
      low_priority_{low_priority},
      workers_(thread_limit + (low_priority ? 0 : guaranteed_threads * pool_status::max_queues)),
      resting_((workers_.size() + word_bits - 1) / word_bits) {
  for (std::atomic<bool>& room : has_room_) room = true;
}

void crew::submit(job_ticket* ticket) {
  const std::size_t queue = ticket->queue;
  inbox_.push(ticket);
  if (looking_.load() != 0) return;
  if (!has_room_[queue].load() || !wake_one()) links_->alert_supervisor();
}

void crew::note_dropped() {
  has_dropped_.store(true);
  links_->alert_supervisor();
}

std::size_t crew::ceiling(std::size_t queue) const {
  const std::size_t unused = thread_limit_ - std::min(running_, thread_limit_);
  return std::min(status_of(queue).thread_limit,
                  std::max(guaranteed_threads, lanes_[queue].running + unused));
}

std::size_t crew::allowance(std::size_t queue) const {
  const lane& line = lanes_[queue];
  const std::size_t for_speed =
      std::max(std::min(static_cast<std::size_t>(line.typical_run / run_per_thread), cores_ - 1),
               static_cast<std::size_t>(line.typical_sleep / run_per_thread));
  return std::min(ceiling(queue), 1 + for_speed + line.blocked * 4);
}

std::size_t crew::startable(std::size_t queue) const {
  const lane& line = lanes_[queue];
  return std::min(line.waiting.size(), std::max(allowance(queue), line.running) - line.running);
}

void crew::publish_room(std::size_t queue) {
  const bool room = lanes_[queue].running < allowance(queue);
  if (has_room_[queue].load(std::memory_order_relaxed) != room) has_room_[queue].store(room);
}

void crew::sort_inbox() {
  for (ticket_list mail = inbox_.take_all(); !mail.empty();) {
    job_ticket* ticket = mail.pop_front();
    lanes_[ticket->queue].waiting.push_back(ticket);
    backlogged_ |= 1U << ticket->queue;
  }
}

void crew::return_to_loop(job_ticket* ticket) {
  (abandoned_ ? orphans : links_->returned).push(ticket);
}

void crew::return_dropped() {
  for_each_bit(backlogged_, [this](std::size_t queue) {
    ticket_list& waiting = lanes_[queue].waiting;
    for (ticket_list all = std::exchange(waiting, {}); !all.empty();) {
      job_ticket* ticket = all.pop_front();
      if (closing_ || ticket->stage.load() == job_stage::dropped) {
        return_to_loop(ticket);
      } else {
        waiting.push_back(ticket);
      }
    }
    if (waiting.empty()) backlogged_ &= ~(1U << queue);
  });
}

bool crew::wake_one() {
  for (std::size_t word = 0; word < resting_.size(); ++word) {
    for (std::uint64_t bits = resting_[word].load(); bits != 0;) {
      if (!resting_[word].compare_exchange_weak(bits, bits & (bits - 1))) continue;
      ++looking_;
      workers_[word * word_bits + static_cast<std::size_t>(std::countr_zero(bits))].bell.ring();
      return true;
    }
  }
  return false;
}

// Wakes a worker for each job that may start. Returns how many more are needed.
std::size_t crew::recruit() {
  std::size_t wanted = 0;
  for_each_bit(backlogged_, [&](std::size_t queue) { wanted += startable(queue); });
  if (wanted == 0) return 0;
  wanted -= std::min(wanted, looking_.load());
  while (wanted != 0 && wake_one()) --wanted;
  return wanted;
}

// Whether jobs wait that more threads could run.
bool crew::held_back() const {
  bool found = false;
  for_each_bit(backlogged_,
               [&](std::size_t queue) { found |= lanes_[queue].running < ceiling(queue); });
  return found;
}

void crew::work(std::size_t index) {
  own_loop = links_->loop_waker.get();
  wait_for_the_core();
  if (low_priority_) lower_own_priority();
  worker& self = workers_[index];
  fast_clock time;
  spin_policy patience;
  std::unique_lock lock{mutex_};
  self.id = ::gettid();
  time_point last_told;
  bool wanted = true;
  while (wanted && !closing_) {
    sort_inbox();
    job_ticket* ticket = start_next(self, time.now());
    if (ticket == nullptr && patience.worth_trying()) {
      lock.unlock();
      links_->announce_returns();
      patience.spin_until([this] { return !inbox_.empty(); }, time);
      lock.lock();
      continue;
    }
    if (ticket == nullptr) {
      resting_[index / word_bits] |= std::uint64_t{1} << index % word_bits;
      --looking_;
      // What was submitted while this worker was looking may be waiting behind a hung job.
      if (held_back()) links_->alert_supervisor();
      lock.unlock();
      links_->announce_returns();
      wanted = rest(index);
      last_told = time.now();
      lock.lock();
      continue;
    }

    // The loop woke nobody for what it submitted while this worker was looking.
    --looking_;
    sort_inbox();
    recruit();
    if (held_back()) links_->alert_supervisor();
    ticket->worker = static_cast<std::uint32_t>(low_priority_ ? ~index : index);
    const bool takes_long = lanes_[ticket->queue].typical_run >= run_per_thread;
    const bool keeps_results = may_keep_results(*ticket, last_told);
    lock.unlock();
    if (keeps_results) {
      links_->alert_supervisor();  // which tells the loop, should this job block after all
    } else {
      links_->announce_returns();
      last_told = ticket->began;
    }
    const long sleeps_before = takes_long ? times_slept() : 0;
    run_job(*ticket, time);
    const bool slept = takes_long && times_slept() != sleeps_before;
    patience.job_ran();
    lock.lock();
    ++looking_;
    finish(self, slept);
  }
  self.exists = false;
  --threads_;
  --links_->status->pool.threads;
}

job_ticket* crew::start_next(worker& self, time_point now) {
  // Lanes take turns, so that a long backlog in one does not delay the others.
  for (std::uint32_t untried = backlogged_; untried != 0;) {
    const std::uint32_t later = untried >> next_lane_ << next_lane_;
    const auto queue = static_cast<std::size_t>(std::countr_zero(later != 0 ? later : untried));
    if (startable(queue) == 0) {
      untried &= ~(1U << queue);
      continue;
    }

    lane& line = lanes_[queue];
    job_ticket* ticket = line.waiting.pop_front();
    if (line.waiting.empty()) backlogged_ &= ~(1U << queue);
    job_stage expected = job_stage::waiting;
    if (!ticket->stage.compare_exchange_strong(expected, job_stage::started)) {
      return_to_loop(ticket);
      continue;
    }
    next_lane_ = queue + 1;
    ++running_;
    ++line.running;
    line.last_start = now;
    line.looks = 0;
    ticket->began = std::max(now, ticket->submitted);
    self.ticket = ticket;
    self.epoch = line.epoch;
    status_of(queue).started.add(1);
    publish_room(queue);
    return ticket;
  }
  return nullptr;
}

// On a core that it shares with the loop, a worker that reported each job would lose it each time.
bool crew::may_keep_results(const job_ticket& next, time_point last_told) const {
  const lane& line = lanes_[next.queue];
  return !links_->returned.empty() && line.blocked == 0 && line.typical_sleep < run_per_thread &&
         next.began + line.typical_run < last_told + tick;
}

void crew::finish(worker& self, bool slept) {
  // Capped, so that one job that hung for a minute is soon forgotten.
  constexpr duration longest_counted = std::chrono::milliseconds{50};
  job_ticket* ticket = std::exchange(self.ticket, nullptr);
  const std::size_t queue = ticket->queue;
  lane& line = lanes_[queue];
  --running_;
  --line.running;
  if (self.epoch != line.epoch) --line.blocked;
  const duration ran = std::min(ticket->ended - ticket->began, longest_counted);
  line.typical_run += (ran - line.typical_run) / 16;
  line.typical_sleep += ((slept ? ran : duration::zero()) - line.typical_sleep) / 16;
  if (std::exchange(self.stuck, false)) status_of(queue).stuck.subtract(1);
  status_of(queue).finished.add(1);
  publish_room(queue);
  return_to_loop(ticket);
  if (closing_ && running_ == 0) all_finished_.ring();
}

// Returns true, counted as looking again, unless the thread should end.
bool crew::rest(std::size_t index) {
  std::atomic<std::uint64_t>& word = resting_[index / word_bits];
  const std::uint64_t bit = std::uint64_t{1} << index % word_bits;
  doorbell& bell = workers_[index].bell;

  // A job submitted just before `looking_` fell woke nobody.
  const bool missed_job = !inbox_.empty();
  const bool stays = index == 0 && links_->options.keep_first_threads;
  if (!missed_job && bell.wait(links_->options.idle_timeout)) return true;
  if ((word.fetch_and(~bit) & bit) == 0) {
    // Someone has picked this worker, and is about to ring.
    while (!bell.wait(std::chrono::seconds{1})) {
    }
    return true;
  }
  if (!missed_job && !stays) return false;
  ++looking_;
  return true;
}

void crew::shut_down(time_point deadline) {
  std::unique_lock lock{mutex_};
  closing_ = true;
  sort_inbox();
  return_dropped();
  while (wake_one()) {
  }
  const auto is_stuck = [](const worker& each) { return each.stuck; };
  const auto stuck = static_cast<std::size_t>(std::ranges::count_if(workers_, is_stuck));
  while (running_ > stuck && clock::now() < deadline) {
    lock.unlock();
    all_finished_.wait(std::max(deadline - clock::now(), duration::zero()));
    lock.lock();
  }
  abandoned_ = true;
}

}  // namespace loopserve::detail

// The scheduler would let a worker finish its time slice, of some milliseconds. Yielding forfeits
// that slice to anyone, so it is done only for the loop.
void loopserve::job::give_way() {
  if (detail::own_loop != nullptr && detail::own_loop->wants_the_core()) ::sched_yield();
}
