#include "server/storage/file_status.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <climits>

namespace loopserve::storage {
namespace {

file_time to_file_time(const statx_timestamp& stamp) {
  // File systems can store more years than 64 bits of nanoseconds can.
  constexpr std::int64_t limit = 9'000'000'000;
  return file_time{std::chrono::seconds{std::clamp<std::int64_t>(stamp.tv_sec, -limit, limit)} +
                   std::chrono::nanoseconds{stamp.tv_nsec}};
}

}  // namespace

std::chrono::nanoseconds file_status::time_to_settle() const {
  using namespace std::chrono_literals;
  // Two ticks of the kernel's coarsest clock, or the resolution of FAT where there are no
  // fractions.
  const bool whole_seconds = changed.time_since_epoch() % 1s == 0s;
  const std::chrono::nanoseconds resolution = whole_seconds ? 2s : 20ms;
  const auto age = std::chrono::system_clock::now() - changed;
  return std::chrono::abs(age) < resolution ? resolution - age : 0ns;
}

int read_status(int folder, const char* path, file_status& out, int flags) {
  // Asking for atime or the block count too would cost FUSE and NFS a round trip after each read.
  constexpr unsigned wanted =
      STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME;
  struct statx found;
  if (::statx(folder, path, AT_EMPTY_PATH | flags, wanted, &found) != 0) return errno;
  out = {.device = makedev(found.stx_dev_major, found.stx_dev_minor),
         .inode = found.stx_ino,
         .size = found.stx_size,
         .modified = to_file_time(found.stx_mtime),
         .changed = to_file_time(found.stx_ctime),
         .links = found.stx_nlink,
         .mode = found.stx_mode};
  return 0;
}

int read_at(int fd, std::uint64_t offset, char* into, std::size_t& size) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got = ::pread(fd, into + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0) return errno;
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  size = done;
  return 0;
}

int read_or_fetch(int fd, char* into, std::size_t& size) {
  const iovec whole{into, size};
  const ssize_t got = ::preadv2(fd, &whole, 1, 0, RWF_NOWAIT);
  if (std::cmp_equal(got, size)) return 0;
  // Not every file system can tell.
  if (got < 0 && errno != EAGAIN) return read_at(fd, 0, into, size);
  ::posix_fadvise(fd, 0, static_cast<off_t>(size), POSIX_FADV_WILLNEED);
  return EINPROGRESS;
}

int read_link(int folder, const char* path, std::string& out) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlinkat(folder, path, target.data(), target.size());
  if (size < 0) return errno;
  out.assign(target.data(), static_cast<std::size_t>(size));
  return 0;
}

file_status status_of(const unique_fd& node) {
  file_status status;
  if (const int error = read_status(node.get(), "", status)) throw os_error{error};
  return status;
}

file_status identity_of(const unique_fd& node) {
  file_status status;
  read_status(node.get(), "", status, AT_STATX_DONT_SYNC);
  return status;
}

std::string path_of(const unique_fd& node) { return "/proc/self/fd/" + std::to_string(node.get()); }

}  // namespace loopserve::storage
