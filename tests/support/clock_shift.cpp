// Preloaded, this shifts a process's wall clock by as many seconds as the file named by
// CLOCK_SHIFT_FILE says, in eight raw bytes. A test steps the clock by writing to that file.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

const std::atomic<std::int64_t>* shift = nullptr;

[[gnu::constructor]] void map_shift() {
  const int file = ::open(std::getenv("CLOCK_SHIFT_FILE"), O_RDONLY);
  void* const mapped = ::mmap(nullptr, sizeof *shift, PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) std::abort();
  shift = static_cast<const std::atomic<std::int64_t>*>(mapped);
  ::close(file);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, now));
  const bool wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  if (wall && shift != nullptr) now->tv_sec += shift->load();
  return result;
}

extern "C" time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
