#include "loop_core.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <climits>

namespace loopserve::detail {

namespace {

thread_local loop_core* running_loop = nullptr;

constexpr name unnamed_asio_handler = "asio";
// After an epoll_wait that found nothing, the kernel is not asked again for this long.
constexpr duration shortest_look_gap = std::chrono::microseconds{1};

// Destroys the callback as part of its run, so that a slow destructor is booked to it.
auto run_once(callback& function) {
  return [&function] {
    function();
    function.reset();
  };
}

}  // namespace

class loop_core::running_scope {
 public:
  explicit running_scope(loop_core& core) : core_{&core}, outer_{running_loop} {
    if (core.running_.exchange(true)) {
      throw std::logic_error{"loopserve: the loop is already running; only one thread may run it"};
    }
    running_loop = &core;
    core.known_alive_ = false;
    core.next_look_ = {};
    core.time_.start_running();
  }
  running_scope(const running_scope&) = delete;
  running_scope& operator=(const running_scope&) = delete;

  ~running_scope() {
    core_->time_.stop_running();
    running_loop = outer_;
    core_->running_.store(false);
  }

 private:
  loop_core* core_;
  loop_core* outer_;
};

loop_core::loop_core(boost::asio::io_context& context, loop_options options)
    : options_{std::move(options)},
      status_{std::make_shared<loop_status>()},
      waker_{std::make_shared<waker>()},
      timers_{std::make_shared<timer_store>(status_)},
      time_{*status_, options_.time},
      poller_{context, *this, *waker_, timers_},
      jobs_{options_.pool, status_, waker_, time_} {}

loop_core* loop_core::current() { return running_loop; }

void loop_core::run() {
  const running_scope scope{*this};
  while (should_go_on()) turn(true);
}

bool loop_core::run_turn(bool may_sleep) {
  const running_scope scope{*this};
  turn(may_sleep);
  return should_go_on();
}

void loop_core::turn(bool may_sleep) {
  if (requested_drill_.load(std::memory_order_relaxed) != 0) start_requested_drill();
  run_timers();
  run_pending();
  wait_for_events(may_sleep);
  run_asio_handlers();
  run_immediates();
  run_closes();
  time_.end_turn();
}

void loop_core::run_timers() {
  time_.reach(phase::timers);
  if (!ticks_.empty()) {
    // Left by the program's set-up code, or by a chain that reached its limit.
    time_.enter(phase::timers);
    run_ticks();
    time_.leave_phase();
  }
  const time_point start = time_.now();
  if (timers_->next_deadline() > start) return;

  time_.enter(phase::timers);
  if constexpr (instruments_enabled) time_.set_depth(phase::timers, timers_->count_due(start));
  const std::uint64_t set_before_phase = timers_->mark();
  while (timers_->has_due(start, set_before_phase)) {
    timer_store::firing fired = timers_->take_timer(time_.now());
    if (fired.interval.active()) {
      run_interval(fired);
    } else {
      invoke(fired.function.label().value_or("timeout"), fired.ready, run_once(fired.function));
    }
  }
  time_.leave_phase();
}

void loop_core::run_interval(timer_store::firing& fired) {
  try {
    invoke(fired.function.label().value_or("interval"), fired.ready, fired.function);
  } catch (...) {
    timers_->give_back(fired);
    throw;
  }
  timers_->give_back(fired);
}

void loop_core::run_pending() {
  time_.reach(phase::pending);
  const std::size_t count = jobs_.collect();
  if (count == 0) return;

  time_.enter(phase::pending);
  time_.set_depth(phase::pending, count);
  known_alive_ = false;
  for (std::size_t i = 0; i < count; ++i) {
    pool_core::delivery next = jobs_.take();
    if (!next.work) continue;
    invoke(next.op, time_.real() ? next.ended : time_.now(), [&next] {
      const std::shared_ptr<job> finished = std::move(next.work);
      if (next.failure) std::rethrow_exception(next.failure);
      finished->done();
    });
  }
  time_.leave_phase();
}

// Only prepares the sleep. It happens inside the first call to Asio, and ends in on_events().
void loop_core::wait_for_events(bool may_sleep) {
  time_.reach(phase::idle);
  const int timeout_ms = may_sleep ? sleep_length_ms() : 0;
  // A chain of immediates can turn the loop in a fraction of the time that epoll_wait takes.
  const bool just_looked = timeout_ms == 0 && time_.now() < next_look_;
  poller_.start_turn(timeout_ms, just_looked);
  if (timeout_ms > 0) {
    time_.fall_asleep(std::chrono::milliseconds{timeout_ms});
    return;
  }
  time_.glance();
  time_.rouse_watcher();
  start_polling();
}

int loop_core::sleep_length_ms() {
  const bool work_queued = timers_->queued_immediates() != 0 || !closes_.empty() ||
                           !ticks_.empty() || jobs_.has_collected() || !poller_.drained();
  const time_point deadline = timers_->next_deadline();
  if (work_queued || deadline <= time_.now() || !alive()) return 0;
  if (options_.time != nullptr && deadline != time_point::max() && jobs_.referenced() == 0 &&
      options_.time->skip_to(deadline)) {
    return 0;
  }

  waker_->prepare_to_sleep();
  if (jobs_.has_returned() || stop_requested_.load() || requested_drill_.load() != 0) {
    waker_->awake();
    return 0;
  }
  const duration length = std::min(deadline - time_.now(), options_.max_sleep);
  const duration capped = std::min<duration>(length, std::chrono::milliseconds{INT_MAX});
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(capped).count());
}

void loop_core::on_events(std::size_t ready, bool handlers_follow) {
  time_.events_arrived();
  time_.set_depth(phase::poll, ready);
  events_seen_ = time_.now();
  next_look_ = ready == 0 && time_.real() ? events_seen_ + shortest_look_gap : time_point{};
  if (handlers_follow) time_.rouse_watcher();
  if (time_.current_phase() == phase::idle) start_polling();
}

void loop_core::start_polling() {
  if (time_.current_phase() == phase::idle) {
    waker_->awake();
    time_.wake_up();
  }
  events_seen_ = time_.now();
  time_.enter(phase::poll);
  time_.reach(phase::poll);
}

void loop_core::run_asio_handlers() {
  std::size_t count = 0;
  bool ran = true;
  while (ran) {
    time_.name_handler(unnamed_asio_handler);
    try {
      ran = poller_.run_one();
    } catch (...) {
      time_.end_callback(events_seen_);
      throw;
    }
    // A stopped context returns without waiting.
    if (time_.current_phase() == phase::idle) start_polling();
    if (!ran) break;

    time_.end_callback(events_seen_);
    if (!ticks_.empty()) run_ticks();
    ran = ++count < options_.poll_handler_limit &&
          time_.now() - events_seen_ < options_.poll_time_limit;
  }
  // Another thread may have let go of the last work, so ask again even if no handler ran.
  known_alive_ = false;
  if (count != 0) time_.leave_phase();
}

void loop_core::run_immediates() {
  time_.reach(phase::check);
  const std::size_t count = timers_->queued_immediates();
  if (count == 0) return;

  time_.enter(phase::check);
  time_.set_depth(phase::check, status_->handles.immediates.get());
  for (std::size_t i = 0; i < count; ++i) {
    timer_store::immediate next = timers_->take_immediate();
    if (!next.function) continue;
    call(next.function.label().value_or("immediate"), next.queued, run_once(next.function));
    time_.end_grouped_callback(next.queued);
    if (ticks_.empty()) continue;
    time_.end_group();
    run_ticks();
  }
  time_.end_group();
  time_.leave_phase();
}

void loop_core::run_closes() {
  time_.reach(phase::close);
  const std::size_t count = closes_.size();
  if (count == 0) return;

  time_.enter(phase::close);
  time_.set_depth(phase::close, count);
  for (std::size_t i = 0; i < count; ++i) {
    deferred next = closes_.pop();
    status_->handles.closing.subtract(1);
    invoke(next.function.label().value_or("close"), next.queued, run_once(next.function));
  }
  time_.leave_phase();
}

template <class Function>
void loop_core::call(name label, time_point ready, Function&& function) {
  known_alive_ = false;
  time_.begin_callback(label);
  try {
    std::forward<Function>(function)();
  } catch (...) {
    time_.end_callback(ready);
    throw;
  }
}

template <class Function>
void loop_core::invoke(name label, time_point ready, Function&& function) {
  call(label, ready, std::forward<Function>(function));
  time_.end_callback(ready);
  if (!ticks_.empty()) run_ticks();
}

void loop_core::run_ticks() {
  for (std::size_t left = ticks_.size() + options_.nested_tick_limit; left != 0 && !ticks_.empty();
       --left) {
    deferred next = ticks_.pop();
    call(next.function.label().value_or("tick"), next.queued, run_once(next.function));
    time_.end_callback(next.queued);
  }
}

bool loop_core::alive() {
  known_alive_ = known_alive_ || timers_->referenced() != 0 || jobs_.referenced() != 0 ||
                 !closes_.empty() || !ticks_.empty() || poller_.has_work();
  return known_alive_;
}

bool loop_core::should_go_on() {
  const bool context_stopped = poller_.take_stopped();
  if (stop_requested_.load(std::memory_order_relaxed) && stop_requested_.exchange(false)) {
    return false;
  }
  return !context_stopped && alive();
}

void loop_core::request_stop() {
  // The loop may be destroyed as soon as it sees the request.
  const std::shared_ptr<waker> held = waker_;
  stop_requested_.store(true);
  held->wake();
}

void loop_core::defer_close(callback function) {
  closes_.push() = {std::move(function), time_.now()};
  status_->handles.closing.add(1);
}

void loop_core::discard_callbacks() {
  // What a callback or a job captured may queue more as it is destroyed.
  do {
    jobs_.shut_down();
    timers_->cancel_all();
    while (!ticks_.empty()) ticks_.pop();
    while (!closes_.empty()) closes_.pop();
  } while (timers_->next_deadline() != time_point::max() || timers_->queued_immediates() != 0 ||
           !ticks_.empty());
  status_->handles.closing.set(0);
  status_->loop_destroyed.set(true);
}

}  // namespace loopserve::detail
