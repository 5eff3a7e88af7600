// Stalls on request, so that operators can try their alerts.

#include <algorithm>
#include <bit>
#include <thread>

#include "loop_core.hpp"

namespace loopserve::detail {

namespace {

// Small enough to pass to the loop in one atomic word.
struct drill_order {
  std::uint32_t microseconds = 0;
  drill_kind kind = drill_kind::cpu;
  phase where = phase::timers;
  std::uint16_t present = 1;
};

// The two are kept out of line, so that the stack of a drill names them.
[[gnu::noinline]] void spin_for_drill(time_point until) {
  while (clock::now() < until) {
  }
}

[[gnu::noinline]] void sleep_for_drill(time_point until) {
  while (clock::now() < until) std::this_thread::sleep_for(until - clock::now());
}

void perform(drill_order order) {
  name_current_handler("drill");
  const time_point until = clock::now() + std::chrono::microseconds{order.microseconds};
  if (order.kind == drill_kind::cpu) {
    spin_for_drill(until);
  } else {
    sleep_for_drill(until);
  }
}

class drill_job final : public job {
 public:
  explicit drill_job(drill_order order) : order_{order} {}
  void work() override {}
  void done() override { perform(order_); }

 private:
  drill_order order_;
};

}  // namespace

bool loop_core::request_drill(drill_kind kind, phase where, duration length) {
  if (where == phase::idle) return false;
  const auto microseconds = std::clamp<std::int64_t>(
      std::chrono::duration_cast<std::chrono::microseconds>(length).count(), 0, UINT32_MAX);
  const drill_order order{static_cast<std::uint32_t>(microseconds), kind, where};
  std::uint64_t none = 0;
  if (!requested_drill_.compare_exchange_strong(none, std::bit_cast<std::uint64_t>(order))) {
    return false;
  }
  waker_->wake();
  return true;
}

void loop_core::start_requested_drill() {
  const auto order = std::bit_cast<drill_order>(requested_drill_.exchange(0));
  callback stall = [order] { perform(order); };
  switch (order.where) {
    case phase::timers:
      timers_->add_timer(timer_store::kind::timeout, time_.now(), {}, std::move(stall));
      break;
    case phase::pending:
      jobs_.submit(thread_pool::other_queue, "drill", std::make_shared<drill_job>(order),
                   {.bounded = false});
      break;
    case phase::poll:
      poller_.post(std::move(stall));
      break;
    case phase::check:
      timers_->add_immediate(time_.now(), std::move(stall));
      break;
    case phase::close:
      defer_close(std::move(stall));
      break;
    case phase::idle:
      break;
  }
}

}  // namespace loopserve::detail
