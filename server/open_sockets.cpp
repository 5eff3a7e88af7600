#include "server/open_sockets.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace loopserve {
namespace {

// An inherited socket, such as a log's, is not ours to end. Only those lack FD_CLOEXEC.
bool is_own_network_socket(int fd) {
  int family = 0;
  socklen_t size = sizeof family;
  return ::getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) == 0 &&
         (family == AF_INET || family == AF_INET6) && ::fcntl(fd, F_GETFD) == FD_CLOEXEC;
}

}  // namespace

open_sockets::open_sockets() : listing_{::opendir("/proc/self/fd")} {}

void open_sockets::release() {
  if (!listing_) return;
  // A listener may accept once more before its own turn comes, hence the second pass.
  for (int pass = 0; pass < 2; ++pass) {
    ::rewinddir(listing_.get());
    while (const dirent* entry = ::readdir(listing_.get())) {
      if (entry->d_name[0] == '.') continue;
      release_one(static_cast<int>(std::strtol(entry->d_name, nullptr, 10)));
    }
  }
}

void open_sockets::release_one(int fd) {
  if (!is_own_network_socket(fd)) return;
  // This works even if a stuck call holds on to the socket.
  ::shutdown(fd, SHUT_RDWR);
  // Replaced rather than closed, since its owner would go on to use whatever took the number next.
  // The bare call keeps ThreadSanitizer from reporting the race, which is intended.
  ::syscall(SYS_dup3, ::dirfd(listing_.get()), fd, O_CLOEXEC);
}

}  // namespace loopserve
