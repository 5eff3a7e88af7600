#include "tests/unit/loop/epoll_counter.hpp"

#include <dlfcn.h>

struct epoll_event;

namespace {
thread_local int epoll_wait_calls = 0;
}

int loopserve::testing::real_epoll_waits() { return epoll_wait_calls; }

// Stands between the loop's wrapper and the C library.
extern "C" [[gnu::used]] int epoll_wait(int epoll, epoll_event* events, int capacity, int timeout) {
  static const auto next =
      reinterpret_cast<decltype(&epoll_wait)>(::dlsym(RTLD_NEXT, "epoll_wait"));
  ++epoll_wait_calls;
  return next(epoll, events, capacity, timeout);
}
