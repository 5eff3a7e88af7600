#pragma once

#include <algorithm>

#include <loopserve/loop.hpp>

#include "server/transport/stream.hpp"

namespace loopserve::transport {

/// Says when the bytes that were just read arrived. That is taken to be now, unless the loop has
/// been away: then the kernel is asked, so that a stall shows in the requests that it delayed.
class arrival_clock final : private observer {
 public:
  explicit arrival_clock(loop& owner) : loop_{&owner} { owner.add_observer(*this); }
  arrival_clock(const arrival_clock&) = delete;
  arrival_clock& operator=(const arrival_clock&) = delete;
  ~arrival_clock() override { loop_->remove_observer(*this); }

  time_point of(const stream& read) const {
    const time_point now = loop_->now();
    return now < catching_up_until_ ? std::clamp(now - read.input_age(), away_since_, now) : now;
  }

  /// How long the loop has gone without running out of events.
  duration busy_for() const { return loop_->now() - last_rest_; }

 private:
  // The kernel's answer is in ticks, which can be as long as this.
  static constexpr std::chrono::milliseconds long_absence{10};

  // Longer than a look for events that finds some waiting.
  static constexpr std::chrono::microseconds shortest_rest{200};

  void on_turn(const turn_record& turn) override {
    if (turn.depth[phase::poll] == 0 || turn.spent[phase::idle] >= shortest_rest) {
      last_rest_ = loop_->now();
    }
  }

  void on_busy_period(const busy_period& period) override {
    const duration away = period.end - period.due;
    if (away < long_absence) return;
    if (period.due > catching_up_until_) away_since_ = period.due;
    catching_up_until_ = period.end + away;
  }

  loop* loop_;
  time_point last_rest_ = loop_->now();
  time_point away_since_;
  time_point catching_up_until_;
};

}  // namespace loopserve::transport
