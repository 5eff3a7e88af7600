#pragma once

#include <poll.h>
#include <sched.h>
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
    core_.store(::sched_getcpu(), std::memory_order_relaxed);
    asleep_.store(true);
  }

  void awake() {
    away_.store(false, std::memory_order_relaxed);
    asleep_.store(false, std::memory_order_relaxed);
  }

  void wake() {
    if (asleep_.load() && asleep_.exchange(false)) ::eventfd_write(event_.get(), 1);
  }

  /// Whether the loop seems to be waiting for a core: it has events and has not come back from its
  /// sleep, or the caller has displaced it since. The second is said once for each sleep, so that a
  /// loop which never rests cannot take the core for good. Any thread.
  bool wants_the_core() {
    if (away_.load(std::memory_order_relaxed)) {
      pollfd events{.fd = epoll_.load(std::memory_order_relaxed), .events = POLLIN};
      return ::poll(&events, 1, 0) > 0;
    }
    int here = ::sched_getcpu();
    return core_.compare_exchange_strong(here, no_core, std::memory_order_relaxed);
  }

  void watched_by(int epoll) { epoll_.store(epoll, std::memory_order_relaxed); }

  /// Watched edge-triggered, so it never needs reading.
  int descriptor() const { return event_.get(); }

 private:
  static constexpr int no_core = -2;  // sched_getcpu() fails with -1

  unique_fd event_;
  std::atomic<int> core_{no_core};  // where the loop last went to sleep
  std::atomic<int> epoll_{-1};
  std::atomic<bool> away_{false};
  std::atomic<bool> asleep_{false};  // and not yet told to wake
};

}  // namespace loopserve::detail
