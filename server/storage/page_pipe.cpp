#include "server/storage/page_pipe.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <loopserve/pool.hpp>

namespace loopserve::storage {
namespace {

// What the kernel allows a process without privileges.
constexpr std::size_t largest_pipe = 1024 * 1024;

std::size_t space_for(std::uint64_t offset, std::size_t size) {
  static const auto page = static_cast<std::size_t>(::getpagesize());
  return offset % page + size;
}

}  // namespace

bool page_pipe::fits(std::uint64_t offset, std::size_t size) {
  return space_for(offset, size) <= largest_pipe;
}

bool page_pipe::prepare(std::size_t capacity) {
  if (!in_) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    out_ = unique_fd{ends[0]};
    in_ = unique_fd{ends[1]};
  }
  if (capacity <= capacity_) return true;
  const int granted = ::fcntl(in_.get(), F_SETPIPE_SZ, capacity);
  if (granted > 0) capacity_ = static_cast<std::size_t>(granted);
  return granted > 0;
}

bool page_pipe::take(int file, std::uint64_t offset, std::size_t size) {
  if (!prepare(space_for(offset, size))) return false;
  auto position = static_cast<loff_t>(offset);
  held_ = static_cast<std::size_t>(
      std::max<ssize_t>(::splice(file, &position, in_.get(), nullptr, size, 0), 0));
  if (held_ == size) return true;
  *this = {};
  return false;
}

ssize_t page_pipe::send_to(int socket) {
  ssize_t total = 0;
  while (held_ != 0) {
    if (total != 0) job::give_way();
    const std::size_t size = std::min(held_, piece);
    const ssize_t sent =
        ::splice(out_.get(), nullptr, socket, nullptr, size, size < held_ ? SPLICE_F_MORE : 0);
    if (sent <= 0) {
      *this = {};  // closing a pipe leaves errno alone
      return total != 0 ? total : -1;
    }
    total += sent;
    held_ -= static_cast<std::size_t>(sent);
  }
  return total;
}

page_pipe pipe_stash::borrow() {
  const std::scoped_lock lock{mutex_};
  if (idle_.empty()) return {};
  page_pipe taken = std::move(idle_.back());
  idle_.pop_back();
  return taken;
}

void pipe_stash::give_back(page_pipe pipe) {
  constexpr std::size_t most_idle = 4;
  const std::scoped_lock lock{mutex_};
  if (pipe.is_open() && idle_.size() < most_idle) idle_.push_back(std::move(pipe));
}

std::shared_ptr<pipe_stash> pipe_stash_finder::find() {
  const std::scoped_lock lock{mutex_};
  std::shared_ptr<pipe_stash> stash = in_use_.lock();
  if (!stash) in_use_ = stash = std::make_shared<pipe_stash>();
  return stash;
}

}  // namespace loopserve::storage
