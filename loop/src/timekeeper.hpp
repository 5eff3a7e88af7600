#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <loopserve/observer.hpp>
#include <loopserve/status.hpp>

#include "fast_clock.hpp"
#include "system.hpp"

namespace loopserve::detail {

/// Books every instant of a running loop to a phase and a callback, and tells the observers.
///
/// The clock is read when a callback ends and when epoll_wait returns. Each reading also starts
/// whatever comes next, so nothing falls between two accounts and an empty phase costs no reading.
class timekeeper {
 public:
  timekeeper(loop_status& status, time_source* injected) : status_{&status}, injected_{injected} {
    status.injected_time = injected;
    read_clock();
  }
  timekeeper(const timekeeper&) = delete;
  timekeeper& operator=(const timekeeper&) = delete;
  ~timekeeper() { status_->injected_time = nullptr; }

  time_point now() const { return now_; }
  time_point read_clock() { return now_ = injected_ != nullptr ? injected_->now() : clock_.now(); }
  /// The steady clock, even with injected time.
  time_point read_real_clock() { return injected_ != nullptr ? clock_.now() : read_clock(); }
  bool real() const { return injected_ == nullptr; }
  phase current_phase() const { return phase_; }

  void add(observer& added) {
    observers_.push_back(&added);
    if (added.follows_steps()) followers_.push_back(&added);
  }

  void remove(observer& removed) {
    std::erase(observers_, &removed);
    std::erase(followers_, &removed);
  }

  void start_running() {
    phase_start_ = mark_ = read_clock();
    if constexpr (!instruments_enabled) return;
    status_->time_in.start(phase_, mark_);
    start_busy_period(mark_);
    tell(&observer::on_run, mark_);
  }

  void stop_running() {
    if constexpr (!instruments_enabled) return;
    end_group();
    mark_ = read_clock();
    end_busy_period();
    status_->busy_since.set(time_point::max());
    status_->time_in.stop(phase_, mark_);
    book_phase();
  }

  /// The turn has come to a phase, which may turn out to be empty.
  void reach(phase next) {
    if constexpr (!instruments_enabled) return;
    for (observer* follower : followers_) follower->before_phase(next);
  }

  void enter(phase next) {
    if (next == phase_) return;
    if constexpr (instruments_enabled) {
      book_phase();
      status_->time_in.stop(phase_, mark_);
      status_->time_in.start(next, mark_);
      status_->current_phase.set(next);
    }
    phase_ = next;
  }

  void set_depth(phase which, std::size_t depth) { turn_.depth[which] = depth; }

  /// Without instruments no callback reads the clock, so a phase that ran any must.
  void leave_phase() {
    if constexpr (!instruments_enabled) mark_ = read_clock();
  }

  void name_handler(name handler) {
    if constexpr (instruments_enabled) status_->handler.set(handler);
  }

  void begin_callback(name handler) {
    if constexpr (!instruments_enabled) return;
    name_handler(handler);
    rouse_watcher();
    for (observer* follower : followers_) follower->before_callback(handler);
  }

  void end_callback(time_point ready) {
    if constexpr (!instruments_enabled) return;
    const time_point end = read_clock();
    if (group_.count != 0) [[unlikely]] {
      // They are taken to have been as quick as those before them.
      book_group(std::min(end, mark_ + group_.each * group_.count));
    }
    book(status_->handler.get(), ready, end, 1);
    count_callback();
  }

  /// end_callback(), but one of a run of quick callbacks with the same name waits for a later
  /// reading of the clock. Call end_group() before anything else begins.
  void end_grouped_callback(time_point ready) {
    if constexpr (!instruments_enabled) return;
    const name handler = status_->handler.get();
    if (handler.c_str() != group_.handler.c_str()) {
      end_callback(ready);
      judge_group(handler);
      return;
    }
    group_.ready = ready;
    if (++group_.count == largest_group) book_group(read_clock());
    count_callback();
  }

  void end_group() {
    if (group_.count != 0) book_group(read_clock());
    group_.handler = {};
  }

  void rouse_watcher() {
    if constexpr (!instruments_enabled) return;
    if (status_->watcher_parked.load(std::memory_order_relaxed) == 1) [[unlikely]] {
      status_->watcher_parked.store(0);
      futex_wake(status_->watcher_parked);
    }
  }

  /// The loop is about to look for events without sleeping.
  void glance() {
    end_busy_period();
    start_busy_period(mark_);
  }

  void fall_asleep(duration at_most) {
    end_busy_period();
    enter(phase::idle);
    wake_due_ = mark_ + at_most;
    if constexpr (instruments_enabled) status_->busy_since.set(wake_due_);
  }

  void events_arrived() { mark_ = read_clock(); }

  void wake_up() { start_busy_period(std::min(wake_due_, mark_)); }

  void job_returned(const job_record& record) { tell(&observer::on_job, record); }

  void end_turn() {
    if constexpr (!instruments_enabled) return;
    book_phase();
    status_->turns.set(++turn_.number);
    tell(&observer::on_turn, turn_);
    turn_.spent = {};
    turn_.depth = {};
  }

 private:
  static constexpr std::uint32_t largest_group = 32;
  static constexpr duration quick = std::chrono::nanoseconds{250};

  struct callback_group {
    name handler;  // set while callbacks of this name are quick
    std::uint32_t count = 0;
    time_point ready;
    duration each{};  // in the last record
  };

  void book(name handler, time_point ready, time_point end, std::uint32_t count) {
    const time_point begin = std::exchange(mark_, end);
    group_.each = end - begin;
    tell(&observer::on_callback,
         callback_record{handler, phase_, std::min(ready, begin), begin, end, count});
  }

  [[gnu::noinline]] void book_group(time_point end) {
    const std::uint32_t count = std::exchange(group_.count, 0);
    book(group_.handler, group_.ready, end, count);
    group_.each /= count;
    judge_group(group_.handler);
  }

  void judge_group(name handler) {
    group_.handler = group_.each < quick && real() && followers_.empty() ? handler : name{};
  }

  void count_callback() {
    status_->callbacks.add(1);
    status_->subject.clear();
  }

  template <class Event, class Argument>
  void tell(Event event, const Argument& argument) {
    if constexpr (!instruments_enabled) return;
    for (observer* listening : observers_) (listening->*event)(argument);
  }

  void book_phase() { turn_.spent[phase_] += mark_ - std::exchange(phase_start_, mark_); }

  void start_busy_period(time_point due) {
    busy_.due = due;
    busy_.begin = mark_;
    if constexpr (instruments_enabled) status_->busy_since.set(mark_);
  }

  void end_busy_period() {
    busy_.end = mark_;
    tell(&observer::on_busy_period, busy_);
  }

  loop_status* status_;
  time_source* injected_;
  fast_clock clock_;
  time_point now_;
  time_point mark_;  // everything before this has been booked
  time_point phase_start_;
  time_point wake_due_;
  phase phase_ = phase::timers;
  callback_group group_;
  busy_period busy_;
  turn_record turn_;
  std::vector<observer*> observers_;
  std::vector<observer*> followers_;
};

}  // namespace loopserve::detail
