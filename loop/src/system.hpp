#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <loopserve/callback.hpp>
#include <loopserve/detail/unique_fd.hpp>
#include <loopserve/time.hpp>

namespace loopserve::detail {

unique_fd open_to_read(const std::string& path);
/// The present contents of an open /proc or /sys file; empty if it cannot be read.
std::string read_kernel_file(const unique_fd& file);

unique_fd open_task_file(pid_t thread, const char* file);
/// The letter in a thread's open `stat` file, such as R for running or ready to; 0 if unknown.
char thread_state(const unique_fd& stat);
/// How often the calling thread has gone to sleep.
long times_slept();
/// Those that the process may run on.
std::size_t usable_cores();

/// Sleeps while `word` holds `expected`, for at most `timeout`. May return early.
void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, duration timeout);
void futex_wake(std::atomic<std::uint32_t>& word);

/// Lets any thread wake one sleeper without a lock. A ring is remembered until the next wait.
class doorbell {
 public:
  void ring();
  /// Returns whether it rang.
  bool wait(duration timeout);

 private:
  static constexpr std::uint32_t silent = 0;
  static constexpr std::uint32_t rung = 1;
  static constexpr std::uint32_t awaited = 2;

  std::atomic<std::uint32_t> state_{silent};
};

/// Starts a joinable thread with all signals blocked. On failure, sets errno.
/// A stack size of zero is the system's default.
std::optional<pthread_t> start_thread(name title, std::size_t stack_size, callback body);
/// The same with the default stack, throwing std::system_error.
pthread_t start_thread_or_throw(name title, callback body);

/// `from + span`, stopping at the far future.
constexpr time_point saturating_add(time_point from, duration span) {
  return span < time_point::max() - from ? from + span : time_point::max();
}

}  // namespace loopserve::detail
