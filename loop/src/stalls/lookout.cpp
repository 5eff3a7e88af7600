#include "stalls/lookout.hpp"

#include <unistd.h>

#include "stalls/running_stack.hpp"
#include "system.hpp"

namespace loopserve::detail {

lookout::lookout(const loop_status& status, duration threshold, int signal)
    : status_{&status}, threshold_{threshold}, signal_{signal} {
  adopt_calling_thread();
  read_cpu_time();
}

void lookout::adopt_calling_thread() {
  if (threads.end() != 0 && threads.at(threads.end() - 1).id == ::gettid()) return;
  threads.append(thread_identity::of_caller());
  signal_unblocked_ = false;
}

void lookout::on_run(time_point /*now*/) {
  adopt_calling_thread();
  if (signal_ != 0 && !std::exchange(signal_unblocked_, true)) unblock_signal(signal_);
  read_cpu_time();
}

void lookout::read_cpu_time() {
  cpu_at_start.set(read_cpu_clock(CLOCK_THREAD_CPUTIME_ID));
  callbacks_at_start.set(status_->callbacks.get());
  estimated_ = {};
  periods_estimated_ = 0;
}

void lookout::on_callback(const callback_record& record) {
  const duration length = record.end - record.begin;
  if (length <= current_.longest) return;
  current_.longest = length;
  current_.handler = record.handler;
  current_.where = record.ran_in;
  current_.serial = status_->callbacks.get();
  if (length > threshold_ / 4) current_.subject = short_text::of(status_->subject);
}

void lookout::on_busy_period(const busy_period& period) {
  // The CPU clock takes a system call to read, so short periods are assumed to be all CPU.
  constexpr duration most_estimated = std::chrono::milliseconds{2};
  constexpr std::uint32_t most_periods = 256;

  const duration length = period.end - period.begin;
  estimated_ += length;
  if (period.end - period.due >= threshold_) [[unlikely]] {
    close_records(period);
  } else if (estimated_ >= most_estimated || ++periods_estimated_ >= most_periods) {
    read_cpu_time();
  } else {
    cpu_at_start.add(length);
    callbacks_at_start.set(status_->callbacks.get());
  }
  current_.longest = {};
  current_.subject.bytes[0] = '\0';
}

void lookout::close_records(const busy_period& period) {
  if (period.begin - period.due >= threshold_) {
    ended.append({.begin = period.due, .end = period.begin, .where = phase::idle});
  }
  const duration cpu_before = cpu_at_start.get();
  const std::uint64_t callbacks_before = callbacks_at_start.get();
  read_cpu_time();
  if (period.end - period.begin >= threshold_) {
    if (current_.longest == duration::zero()) current_ = {.where = status_->current_phase.get()};
    current_.begin = period.begin;
    current_.end = period.end;
    current_.cpu = cpu_at_start.get() - cpu_before;
    current_.callbacks = callbacks_at_start.get() - callbacks_before;
    ended.append(current_);
  }
  summon();
}

void lookout::summon() const {
  status_->watcher_parked.store(summoned);
  futex_wake(status_->watcher_parked);
}

}  // namespace loopserve::detail
