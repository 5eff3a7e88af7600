#include "system.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <system_error>

namespace loopserve::detail {

unique_fd open_to_read(const std::string& path) {
  return unique_fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)};
}

std::string read_kernel_file(const unique_fd& file) {
  std::string text;
  std::array<char, 4096> block{};
  while (file) {
    const ssize_t got =
        ::pread(file.get(), block.data(), block.size(), static_cast<off_t>(text.size()));
    if (got <= 0) break;
    text.append(block.data(), static_cast<std::size_t>(got));
    // Reading on would make the kernel compose the text again. Tables of many lines come in
    // pieces that nearly fill the block.
    if (static_cast<std::size_t>(got) < block.size() / 4) break;
  }
  return text;
}

unique_fd open_task_file(pid_t thread, const char* file) {
  return open_to_read("/proc/self/task/" + std::to_string(thread) + '/' + file);
}

char thread_state(const unique_fd& stat) {
  const std::string text = read_kernel_file(stat);
  const std::size_t name_end = text.rfind(')');
  return name_end != std::string::npos && name_end + 2 < text.size() ? text[name_end + 2] : '\0';
}

long times_slept() {
  rusage used{};
  ::getrusage(RUSAGE_THREAD, &used);
  return used.ru_nvcsw;
}

std::size_t usable_cores() {
  cpu_set_t usable;
  const int cores = ::sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
  return static_cast<std::size_t>(cores);
}

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, duration timeout) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(timeout);
  const timespec relative{.tv_sec = seconds.count(), .tv_nsec = (timeout - seconds).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &relative);
}

void futex_wake(std::atomic<std::uint32_t>& word) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

void doorbell::ring() {
  if (state_.exchange(rung) == awaited) futex_wake(state_);
}

bool doorbell::wait(duration timeout) {
  std::uint32_t expected = silent;
  if (state_.compare_exchange_strong(expected, awaited)) futex_wait(state_, awaited, timeout);
  return state_.exchange(silent) == rung;
}

namespace {

void* run_thread_body(void* argument) {
  const std::unique_ptr<callback> body{static_cast<callback*>(argument)};
  ::pthread_setname_np(::pthread_self(), body->label().c_str());
  (*body)();
  return nullptr;
}

}  // namespace

std::optional<pthread_t> start_thread(name title, std::size_t stack_size, callback body) {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  if (stack_size != 0) ::pthread_attr_setstacksize(&attributes, stack_size);

  // Faults stay deliverable: blocked, they would kill the process without running its handlers.
  sigset_t blocked;
  sigset_t previous;
  ::sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&blocked, fault);

  auto argument = std::make_unique<callback>(named(title, std::move(body)));
  pthread_t thread{};
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const int error = ::pthread_create(&thread, &attributes, run_thread_body, argument.get());
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  ::pthread_attr_destroy(&attributes);
  if (error != 0) {
    errno = error;
    return std::nullopt;
  }
  [[maybe_unused]] const callback* owned_by_thread = argument.release();
  return thread;
}

pthread_t start_thread_or_throw(name title, callback body) {
  const std::optional<pthread_t> thread = start_thread(title, 0, std::move(body));
  if (!thread) throw std::system_error{errno, std::generic_category(), "starting a thread"};
  return *thread;
}

}  // namespace loopserve::detail
