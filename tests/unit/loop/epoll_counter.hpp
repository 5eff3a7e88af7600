#pragma once

namespace loopserve::testing {

/// How often the calling thread has entered the kernel's epoll_wait.
int real_epoll_waits();

}  // namespace loopserve::testing
