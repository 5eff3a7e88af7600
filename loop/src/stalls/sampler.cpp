#include "stalls/sampler.hpp"

#include <algorithm>
#include <bit>

#include "system.hpp"

namespace loopserve::detail {

using namespace std::chrono_literals;

namespace {

// Unwinding stops short in code without tables, and when a sanitizer has delayed the signal until
// the stack moved on. Another try usually does better.
bool is_stump(const std::vector<std::uintptr_t>& stack) { return stack.size() < 4; }

}  // namespace

sampler::sampler(const loop_status& status, const lookout& inside, reporter& output,
                 const watchdog_options& options)
    : status_{&status}, lookout_{&inside}, reporter_{&output}, options_{&options} {
  // Here, so that even a stall straight after this has a baseline.
  follow_loop_thread();
  thread_ = start_thread_or_throw("loop-watchdog", [this] { run(); });
}

sampler::~sampler() {
  closing_.store(true);
  lookout_->summon();
  ::pthread_join(thread_, nullptr);
}

void sampler::run() {
  duration overslept{};
  while (!closing_.load()) {
    follow_loop_thread();
    close_ended_stalls();
    overslept = pause(look(overslept));
  }
  close_ended_stalls();
}

void sampler::follow_loop_thread() {
  const std::uint64_t count = lookout_->threads.end();
  if (count == threads_seen_) return;
  for (const thread_identity& thread : lookout_->threads.read(count - 1, count)) {
    probe_.emplace(thread);
    running_stack_.emplace(thread, options_->signal);
    baselines_.assign(1, read_scheduler({}));
    threads_seen_ = count;
  }
}

// Returns when to look again.
duration sampler::look(duration overslept) {
  constexpr std::size_t baselines_kept = 8;
  const duration suspect_after = options_->threshold / 2;
  const time_point now = clock::now();
  const time_point begin = status_->busy_since.get();
  const duration age = now - begin;
  if (age >= suspect_after) {
    examine(begin, overslept);
    // Uneven, so as not to keep step with a callback that has a rhythm.
    const duration gap = std::clamp<duration>(age / 16, 2ms, evidence::longest_sample_gap);
    return gap - gap * (now.time_since_epoch().count() % 509) / 1024;
  }

  running_stack_->cancel();
  baselines_.push_back(read_scheduler(250ms));
  if (baselines_.size() > baselines_kept) baselines_.pop_front();
  if (age >= duration::zero()) return std::max<duration>(suspect_after - age, suspect_after / 4);
  const std::uint64_t callbacks = status_->callbacks.get();
  return std::exchange(callbacks_seen_, callbacks) == callbacks ? park() : suspect_after;
}

// The loop does not fence between waking and reading the word, so it can miss a parking that
// happens just then. The word is therefore set one glance before the long sleep.
duration sampler::park() {
  std::uint32_t state = lookout::ticking;
  status_->watcher_parked.compare_exchange_strong(state, lookout::parked);
  return state == lookout::parked ? 1s : options_->threshold / 2;
}

// Returns how much too long it slept.
duration sampler::pause(duration length) {
  std::atomic<std::uint32_t>& word = status_->watcher_parked;
  const time_point start = clock::now();
  if (const std::uint32_t state = word.load(); state != lookout::summoned) {
    futex_wait(word, state, length);
  }
  std::uint32_t expected = lookout::summoned;
  word.compare_exchange_strong(expected, lookout::ticking);
  return clock::now() - start - length;
}

void sampler::examine(time_point begin, duration overslept) {
  const std::uint64_t serial = status_->callbacks.get();
  const std::uint64_t callbacks = serial - lookout_->callbacks_at_start.get();
  const phase where = status_->current_phase.get();
  const name handler = status_->handler.get();
  const short_text subject = short_text::of(status_->subject);
  const thread_sample sample{.taken = clock::now(),
                             .cpu = probe_->cpu_time() - lookout_->cpu_at_start.get(),
                             .run_queue = probe_->run_queue_time(),
                             .blocked = probe_->is_blocked(),
                             .overslept = overslept};
  // The sample may be of what followed. The loop closes a record before it moves `busy_since`.
  if (status_->busy_since.get() != begin || lookout_->ended.end() != outlines_read_) return;
  inquiry& current = inquiry_into(begin);
  if (current.closed) return;

  current.seen.add(sample);
  sighting& callback = current.seen.sighting_of(serial, sample.taken);
  callback.where = where;
  if (where != phase::idle) {
    callback.handler = handler;
    if (std::string text = subject.str(); !text.empty()) callback.subject = std::move(text);
    take_stack(callback, sample.blocked);
  }

  const duration age = sample.taken - begin;
  if (age < options_->threshold || sample.taken < current.next_report) return;
  current.next_report = sample.taken + std::min<duration>(age / 4, 100ms);
  report(current, current.seen.outline_so_far(where == phase::idle ? 0 : callbacks + 1), true);
}

// Stacks are retaken ever more rarely, so that the one kept is from the bulk of the callback.
void sampler::take_stack(sighting& callback, bool blocked) {
  // Among short callbacks the answer is from a later one than was asked about: still a fair sample.
  if (const auto image = running_stack_->take()) {
    std::vector<std::uintptr_t> stack = unwind(*image);
    if (!is_stump(stack) || is_stump(callback.running_stack)) {
      callback.running_stack = std::move(stack);
    }
  }
  if (!blocked) {
    if (std::has_single_bit(++callback.times_running) || is_stump(callback.running_stack)) {
      running_stack_->request();
    }
    return;
  }
  if (!std::has_single_bit(++callback.times_blocked) && !callback.blocked_stack.empty()) return;
  auto found = probe_->examine_blocked();
  if (!found || status_->current_phase.get() == phase::idle) return;
  callback.system_call = std::move(found->call);
  callback.blocked_stack = unwind(found->stack);
}

void sampler::close_ended_stalls() {
  const std::uint64_t count = lookout_->ended.end();
  for (const stall_outline& outline : lookout_->ended.read(outlines_read_, count)) {
    report(inquiry_into(outline.begin), outline, false);
  }
  outlines_read_ = count;
}

sampler::inquiry& sampler::inquiry_into(time_point begin) {
  // A period that overslept is closed only after the one that follows it, so keep a few.
  constexpr std::size_t inquiries_kept = 4;
  for (inquiry& each : inquiries_) {
    if (each.seen.begin() == begin) return each;
  }
  const scheduler_reading* before = &baselines_.front();
  for (const scheduler_reading& each : baselines_) {
    if (each.taken <= begin) before = &each;
  }
  if (inquiries_.size() == inquiries_kept) inquiries_.pop_front();
  inquiries_.push_back({evidence{begin, *before}});
  return inquiries_.back();
}

void sampler::report(inquiry& subject, const stall_outline& outline, bool in_progress) {
  const scheduler_reading after = read_scheduler({});
  raw_stall found = subject.seen.conclude(outline, after);
  if (subject.id == 0) subject.id = ++last_id_;
  subject.closed = !in_progress;
  found.record.id = subject.id;
  found.record.in_progress = in_progress;
  found.record.started_at = std::chrono::system_clock::now() - (clock::now() - outline.begin);
  reporter_->submit(std::move(found));
}

// The cgroup's files are the dear part, so an older reading of them often does.
scheduler_reading sampler::read_scheduler(duration tolerated_age) {
  const time_point now = clock::now();
  if (now - throttling_read_ >= tolerated_age) {
    throttled_ = throttling_.read().throttled;
    throttling_read_ = now;
  }
  return {now, probe_->run_queue_time(), throttled_};
}

}  // namespace loopserve::detail
