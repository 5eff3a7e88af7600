#pragma once

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/support/posix.hpp"

namespace loopserve::testing {

/// Freezes one thread of a child, and leaves the others running.
class frozen_thread {
 public:
  explicit frozen_thread(pid_t thread) : thread_(thread) {
    checked(::ptrace(PTRACE_SEIZE, thread_, nullptr, nullptr), "PTRACE_SEIZE");
    checked(::ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr), "PTRACE_INTERRUPT");
    checked(::waitpid(thread_, nullptr, 0), "waitpid");
  }
  ~frozen_thread() { ::ptrace(PTRACE_DETACH, thread_, nullptr, nullptr); }
  frozen_thread(const frozen_thread&) = delete;
  frozen_thread& operator=(const frozen_thread&) = delete;

 private:
  pid_t thread_;
};

}  // namespace loopserve::testing
