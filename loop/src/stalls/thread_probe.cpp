#include "stalls/thread_probe.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

namespace loopserve::detail {

namespace {

// The calls that commonly wait.
std::string system_call_name(long number) {
#define LOOPSERVE_CALL(call) {SYS_##call, #call}
  // clang-format off
  static constexpr std::pair<long, std::string_view> known[] = {
      LOOPSERVE_CALL(read), LOOPSERVE_CALL(write), LOOPSERVE_CALL(readv), LOOPSERVE_CALL(writev),
      LOOPSERVE_CALL(pread64), LOOPSERVE_CALL(pwrite64), LOOPSERVE_CALL(preadv),
      LOOPSERVE_CALL(preadv2), LOOPSERVE_CALL(pwritev), LOOPSERVE_CALL(openat),
      LOOPSERVE_CALL(openat2), LOOPSERVE_CALL(close), LOOPSERVE_CALL(fstat), LOOPSERVE_CALL(statx),
      LOOPSERVE_CALL(statfs), LOOPSERVE_CALL(getdents64), LOOPSERVE_CALL(readlinkat),
      LOOPSERVE_CALL(faccessat), LOOPSERVE_CALL(unlinkat), LOOPSERVE_CALL(mkdirat),
      LOOPSERVE_CALL(renameat2), LOOPSERVE_CALL(ftruncate), LOOPSERVE_CALL(fallocate),
      LOOPSERVE_CALL(fsync), LOOPSERVE_CALL(fdatasync), LOOPSERVE_CALL(flock),
      LOOPSERVE_CALL(fcntl), LOOPSERVE_CALL(ioctl), LOOPSERVE_CALL(sendfile),
      LOOPSERVE_CALL(splice), LOOPSERVE_CALL(inotify_add_watch), LOOPSERVE_CALL(mmap),
      LOOPSERVE_CALL(munmap), LOOPSERVE_CALL(madvise), LOOPSERVE_CALL(msync),
      LOOPSERVE_CALL(futex), LOOPSERVE_CALL(nanosleep), LOOPSERVE_CALL(clock_nanosleep),
      LOOPSERVE_CALL(ppoll), LOOPSERVE_CALL(pselect6), LOOPSERVE_CALL(epoll_pwait),
      LOOPSERVE_CALL(socket), LOOPSERVE_CALL(connect), LOOPSERVE_CALL(accept),
      LOOPSERVE_CALL(accept4), LOOPSERVE_CALL(recvfrom), LOOPSERVE_CALL(recvmsg),
      LOOPSERVE_CALL(sendto), LOOPSERVE_CALL(sendmsg), LOOPSERVE_CALL(wait4),
      LOOPSERVE_CALL(waitid), LOOPSERVE_CALL(clone), LOOPSERVE_CALL(getrandom),
      LOOPSERVE_CALL(rt_sigtimedwait), LOOPSERVE_CALL(restart_syscall),
#ifdef __x86_64__
      LOOPSERVE_CALL(open), LOOPSERVE_CALL(stat), LOOPSERVE_CALL(lstat), LOOPSERVE_CALL(access),
      LOOPSERVE_CALL(newfstatat), LOOPSERVE_CALL(readlink), LOOPSERVE_CALL(rename),
      LOOPSERVE_CALL(unlink), LOOPSERVE_CALL(mkdir), LOOPSERVE_CALL(poll), LOOPSERVE_CALL(select),
      LOOPSERVE_CALL(epoll_wait), LOOPSERVE_CALL(pause), LOOPSERVE_CALL(vfork),
#endif
  };
  // clang-format on
#undef LOOPSERVE_CALL
  if (number < 0) return "page fault";
  const auto* found = std::ranges::find(known, number, &std::pair<long, std::string_view>::first);
  return found != std::end(known) ? std::string{found->second}
                                  : "system call " + std::to_string(number);
}

}  // namespace

thread_identity thread_identity::of_caller() {
  thread_identity self{.id = ::gettid()};
  ::pthread_getcpuclockid(::pthread_self(), &self.cpu_clock);
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    std::size_t size = 0;
    ::pthread_attr_getstack(&attributes, &low, &size);
    ::pthread_attr_destroy(&attributes);
    self.stack_low = reinterpret_cast<std::uintptr_t>(low);
    self.stack_high = self.stack_low + size;
  }
  return self;
}

duration read_cpu_clock(clockid_t which) {
  timespec now{};
  ::clock_gettime(which, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

thread_probe::thread_probe(const thread_identity& thread)
    : cpu_clock_{thread.cpu_clock},
      stat_{open_task_file(thread.id, "stat")},
      schedstat_{open_task_file(thread.id, "schedstat")},
      syscall_{open_task_file(thread.id, "syscall")},
      memory_{open_task_file(thread.id, "mem")} {}

std::optional<duration> thread_probe::run_queue_time() const {
  // Read at each glance, with the caches cold, when a stream would cost more than the system call.
  const std::string text = read_kernel_file(schedstat_);
  std::array<duration::rep, 3> numbers{};
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  for (duration::rep& each : numbers) {
    at = std::from_chars(at, end, each).ptr;
    if (at != end) ++at;
  }
  const auto [running, waiting, slices] = numbers;
  return slices != 0 ? std::optional{duration{waiting}} : std::nullopt;
}

bool thread_probe::is_blocked() const {
  const char state = thread_state(stat_);
  return state == 'S' || state == 'D';
}

std::optional<thread_probe::blocked_call> thread_probe::examine_blocked() const {
  // "running", or the call's number, its arguments, the stack pointer and the program counter.
  const std::string text = read_kernel_file(syscall_);
  std::istringstream fields{text};
  long number = 0;
  fields >> number >> std::hex;
  const std::vector<std::uintptr_t> values{std::istream_iterator<std::uintptr_t>{fields}, {}};
  if (values.size() < 2) return std::nullopt;

  blocked_call found{system_call_name(number)};
  stack_image& image = found.stack;
  // After a system call's instruction, which may be its function's last.
  image.top.pc = values.back() - (number >= 0 ? 1 : 0);
  image.top.sp = values[values.size() - 2];
  image.words.resize(stack_image::max_words);
  // Through the kernel, which stops where the stack ends and cannot fault.
  const ssize_t got =
      ::pread(memory_.get(), image.words.data(), image.words.size() * sizeof(std::uintptr_t),
              static_cast<off_t>(image.top.sp));
  image.words.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)) / sizeof(std::uintptr_t));
  if (read_kernel_file(syscall_) != text) return std::nullopt;
  return found;
}

}  // namespace loopserve::detail
