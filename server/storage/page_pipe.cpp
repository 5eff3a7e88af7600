#include "server/storage/page_pipe.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace loopserve::storage {

page_pipe& page_pipe::of_this_thread() {
  thread_local page_pipe own;
  return own;
}

bool page_pipe::open() {
  std::array<int, 2> ends{-1, -1};
  const bool opened = ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0;
  out_ = unique_fd{ends[0]};
  in_ = unique_fd{ends[1]};
  held_ = 0;
  if (opened) ::fcntl(ends[1], F_SETPIPE_SZ, capacity);  // which is rounded up to 128 KiB
  return opened;
}

bool page_pipe::take(int file, std::uint64_t offset, std::size_t size) {
  // A new pipe is the quickest way to an empty one.
  if ((!in_ || held_ != 0) && !open()) return false;
  auto position = static_cast<loff_t>(offset);
  held_ = static_cast<std::size_t>(
      std::max<ssize_t>(::splice(file, &position, in_.get(), nullptr, size, 0), 0));
  if (held_ == size) return true;
  *this = {};
  return false;
}

ssize_t page_pipe::send_to(int socket) {
  const ssize_t sent = ::splice(out_.get(), nullptr, socket, nullptr, held_, 0);
  held_ -= static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
  if (held_ != 0) *this = {};  // closing a pipe leaves errno alone
  return sent;
}

}  // namespace loopserve::storage
