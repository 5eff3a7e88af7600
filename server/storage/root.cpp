#include "server/storage/root.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <fmt/format.h>

#include "server/base/errors.hpp"
#include "server/storage/file_status.hpp"

namespace loopserve::storage {
namespace {

unique_fd open_confined(const unique_fd& folder, const char* path, int flags, unsigned resolve) {
  const open_how how{.flags = static_cast<unsigned>(flags | O_NOFOLLOW | O_CLOEXEC),
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | resolve};
  return unique_fd{static_cast<int>(::syscall(SYS_openat2, folder.get(), path, &how, sizeof how))};
}

}  // namespace

open_root::open_root(const std::string& path)
    : fd{::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)}, given_path{path} {
  if (!fd) throw os_error{errno};
  if (read_link(AT_FDCWD, path_of(fd).c_str(), real_path) != 0) throw os_error{ENOSYS};
}

unique_fd open_beneath(const unique_fd& folder, const char* path, int flags) {
  return open_confined(folder, path, flags | O_PATH, 0);
}

unique_fd open_file_beneath(const unique_fd& folder, const char* path) {
  return open_confined(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, RESOLVE_NO_XDEV);
}

int try_root(const std::string& path) {
  try {
    const open_root root{path};
    const unique_fd itself = open_beneath(root.fd, ".", O_DIRECTORY);
    if (!itself) return errno == EPERM ? ENOSYS : errno;  // old seccomp profiles say EPERM
    status_of(itself);  // opening alone may not reach a mount that is hung or dead
    return 0;
  } catch (const os_error& failure) {
    return failure.code;
  }
}

std::string explain_root_error(const std::string& path, int error) {
  const auto line = [&](std::string_view mend) {
    return fmt::format("cannot serve {}: {}; {}", path, describe_errno(error), mend);
  };
  switch (error) {
    case ENOENT:
      return line("create the directory, or name another");
    case ENOTDIR:
      return line("name the directory that holds the file");
    case EACCES:
      return line(fmt::format("let user {} read and search it", ::geteuid()));
    case ENOSYS:
      return line("loopserve needs /proc, and openat2 (Linux 5.6) allowed by seccomp");
    default:
      return line("check the volume that holds it");
  }
}

}  // namespace loopserve::storage
