#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "stalls/thread_probe.hpp"
#include "stalls/unwind.hpp"

namespace loopserve::detail {

/// Installs the handler, for the life of the process: a signal may still be on its way when a
/// watchdog ends. Throws std::invalid_argument if the signal is in use or cannot be handled.
void claim_stack_signal(int signal);
void unblock_signal(int signal);

/// Takes the stack of a thread that is computing.
///
/// The signal comes from a timer on that thread's CPU clock, so it arrives only while the thread
/// runs and cuts no sleep short. The handler copies registers and memory and calls nothing, so it
/// is safe in the middle of malloc or of a throw.
class running_stack {
 public:
  running_stack(const thread_identity& thread, int signal);
  running_stack(const running_stack&) = delete;
  running_stack& operator=(const running_stack&) = delete;
  ~running_stack();

  /// Does nothing if a request is outstanding.
  void request();
  /// The answer to the request, once it has come.
  std::optional<stack_image> take();
  /// Withdraws the request, and discards any answer.
  void cancel();

  struct mailbox;

 private:
  void set_timer(long nanoseconds);

  mailbox* mailbox_ = nullptr;
  timer_t timer_{};
  std::vector<std::uintptr_t> buffer_;
};

}  // namespace loopserve::detail
