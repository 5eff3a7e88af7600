#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include <loopserve/time.hpp>

#include "stalls/unwind.hpp"
#include "system.hpp"

namespace loopserve::detail {

/// What another thread needs in order to examine this one.
struct thread_identity {
  pid_t id = 0;
  clockid_t cpu_clock = 0;
  std::uintptr_t stack_low = 0;
  std::uintptr_t stack_high = 0;

  static thread_identity of_caller();
};

duration read_cpu_clock(clockid_t which);

/// Looks at another thread of this process through /proc, without disturbing it.
class thread_probe {
 public:
  struct blocked_call {
    std::string call;
    stack_image stack;
  };

  explicit thread_probe(const thread_identity& thread);

  duration cpu_time() const { return read_cpu_clock(cpu_clock_); }
  /// Time spent ready to run but without a CPU. Nothing if the kernel does not count it.
  std::optional<duration> run_queue_time() const;
  /// Asleep or in disk wait; not running, runnable or stopped.
  bool is_blocked() const;
  /// Nothing if the thread is running, or moved on while its stack was being copied.
  std::optional<blocked_call> examine_blocked() const;

 private:
  clockid_t cpu_clock_;
  // Opened beforehand, so that the probe works when descriptors have run out.
  unique_fd stat_;
  unique_fd schedstat_;
  unique_fd syscall_;
  unique_fd memory_;
};

}  // namespace loopserve::detail
