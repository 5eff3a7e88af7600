#pragma once

#include <loopserve/loop.hpp>

namespace loopserve::transport {

/// A time limit that is moved with every request. Moving it later only stores a number: the timer
/// underneath finds out when it fires, and sets itself again.
class deadline {
 public:
  class listener {
   public:
    virtual void on_deadline() = 0;

   protected:
    ~listener() = default;
  };

  deadline(loop& owner, listener& told) : loop_{&owner}, listener_{&told} {}
  deadline(const deadline&) = delete;
  deadline& operator=(const deadline&) = delete;
  ~deadline() { timer_.cancel(); }

  void set(duration from_now) {
    due_ = loop_->now() + from_now;
    if (due_ < fires_) arm();
  }

  void clear() { due_ = never; }

 private:
  static constexpr time_point never = time_point::max();

  void arm() {
    timer_.cancel();
    fires_ = due_;
    timer_ = loop_->set_timeout(due_ - loop_->now(), named("http.timeout", [this] { fire(); }));
  }

  void fire() {
    fires_ = never;
    if (due_ <= loop_->now()) {
      due_ = never;
      listener_->on_deadline();
    } else if (due_ != never) {
      arm();
    }
  }

  loop* loop_;
  listener* listener_;
  time_point due_ = never;
  time_point fires_ = never;
  timer timer_;
};

}  // namespace loopserve::transport
