#include <stdexcept>
#include <utility>

#include <loopserve/loop.hpp>

#include "loop_core.hpp"

namespace loopserve {

namespace {

using timer_kind = detail::timer_store::kind;

[[noreturn, gnu::noinline]] void refuse_empty_callback() {
  throw std::invalid_argument{"loopserve: the callback is empty"};
}

void require_target(const callback& function) {
  if (!function) refuse_empty_callback();
}

}  // namespace

void name_current_handler(name label) noexcept {
  if (detail::loop_core* core = detail::loop_core::current()) core->time_.name_handler(label);
}

loop::loop(boost::asio::io_context& context, loop_options options)
    : core_{std::make_unique<detail::loop_core>(context, std::move(options))} {
  if (core_->options_.observer != nullptr) add_observer(*core_->options_.observer);
}

// Here, not in the core's destructor: what the callbacks captured may still call the loop.
loop::~loop() { core_->discard_callbacks(); }

void loop::run() { core_->run(); }
bool loop::run_turn(bool may_sleep) { return core_->run_turn(may_sleep); }
void loop::stop() { core_->request_stop(); }

// Timers count from a fresh reading, or one set late in a long callback would fire early.
timer loop::set_timeout(duration delay, callback function) {
  require_target(function);
  return core_->timers_->add_timer(timer_kind::timeout, read_clock(), delay, std::move(function));
}

timer loop::set_interval(duration period, callback function) {
  require_target(function);
  return core_->timers_->add_timer(timer_kind::interval, read_clock(), period, std::move(function));
}

timer loop::set_immediate(callback function) {
  require_target(function);
  return core_->timers_->add_immediate(now(), std::move(function));
}

void loop::next_tick(callback function) {
  require_target(function);
  core_->ticks_.push() = {std::move(function), now()};
}

void loop::defer_close(callback function) {
  require_target(function);
  core_->defer_close(std::move(function));
}

time_point loop::now() const { return core_->time_.now(); }
time_point loop::read_clock() { return core_->time_.read_clock(); }
bool loop::on_loop_thread() const { return detail::loop_core::current() == core_.get(); }
void loop::name_handler(name label) { core_->time_.name_handler(label); }

void loop::set_subject(std::string_view subject) {
  if constexpr (instruments_enabled) core_->status_->subject.set(subject);
}

bool loop::drill(drill_kind kind, phase where, duration length) {
  return core_->request_drill(kind, where, length);
}

void loop::add_observer(observer& added) {
  added.on_attach(*this);
  core_->time_.add(added);
}

void loop::remove_observer(observer& removed) { core_->time_.remove(removed); }

keep_alive loop::kept_alive_by() {
  return {.timers = core_->timers_->referenced(),
          .ticks = core_->ticks_.size(),
          .jobs = core_->jobs_.referenced(),
          .closes = core_->closes_.size(),
          .asio_work = core_->poller_.has_work()};
}

std::shared_ptr<const loop_status> loop::status() const { return core_->status_; }
boost::asio::io_context& loop::context() { return core_->poller_.context(); }
thread_pool& loop::pool() { return core_->pool_; }

}  // namespace loopserve
