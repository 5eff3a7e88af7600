#pragma once

#include <poll.h>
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

  void prepare_to_sleep() {
    away_.store(true, std::memory_order_relaxed);
    asleep_.store(true);
  }

  void awake() {
    away_.store(false, std::memory_order_relaxed);
    asleep_.store(false, std::memory_order_relaxed);
  }

  void wake() {
    if (asleep_.load() && asleep_.exchange(false)) ::eventfd_write(event_.get(), 1);
  }

  /// Whether the loop has events, yet has not come back from its sleep. Any thread.
  bool is_overdue() const {
    pollfd events{.fd = epoll_.load(std::memory_order_relaxed), .events = POLLIN};
    return away_.load(std::memory_order_relaxed) && ::poll(&events, 1, 0) > 0;
  }

  void watched_by(int epoll) { epoll_.store(epoll, std::memory_order_relaxed); }

  /// Watched edge-triggered, so it never needs reading.
  int descriptor() const { return event_.get(); }

 private:
  unique_fd event_;
  std::atomic<int> epoll_{-1};
  std::atomic<bool> away_{false};
  std::atomic<bool> asleep_{false};  // and not yet told to wake
};

}  // namespace loopserve::detail
