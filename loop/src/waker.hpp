#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "system.hpp"

namespace loopserve::detail {

/// Ends the loop's sleep from any thread. Makes a system call only if the loop is asleep.
///
/// The loop calls prepare_to_sleep() and then looks for work; others publish work and then call
/// wake(). All four steps are sequentially consistent, so one side always sees the other.
class waker {
 public:
  waker() : event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
    if (!event_) throw std::system_error{errno, std::generic_category(), "eventfd"};
  }

  void prepare_to_sleep() { asleep_.store(true); }
  void awake() { asleep_.store(false, std::memory_order_relaxed); }

  void wake() {
    if (asleep_.load() && asleep_.exchange(false)) ::eventfd_write(event_.get(), 1);
  }

  /// Watched edge-triggered, so it never needs reading.
  int descriptor() const { return event_.get(); }

 private:
  unique_fd event_;
  std::atomic<bool> asleep_{false};
};

}  // namespace loopserve::detail
