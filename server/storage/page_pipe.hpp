#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <loopserve/detail/unique_fd.hpp>

namespace loopserve::storage {

/// `sendfile` in two steps, so that the file can be checked in between. Nothing is copied.
class page_pipe {
 public:
  /// Sent between two chances for the loop to have the core.
  static constexpr std::uint64_t piece = 512 * 1024;

  /// Whether take() can be asked for that part of a file.
  static bool fits(std::uint64_t offset, std::size_t size);

  /// Returns whether it now holds the whole of that part of the file. Blocks.
  bool take(int file, std::uint64_t offset, std::size_t size);
  /// Returns what send(2) would, and forgets whatever the socket refused.
  ssize_t send_to(int socket);

  bool is_open() const { return static_cast<bool>(in_); }

 private:
  bool prepare(std::size_t capacity);

  unique_fd out_;
  unique_fd in_;
  std::size_t capacity_ = 0;
  std::size_t held_ = 0;
};

/// A few empty pipes that pool threads share. The open large files keep it, so an idle daemon has
/// none.
class pipe_stash {
 public:
  page_pipe borrow();
  void give_back(page_pipe pipe);

 private:
  std::mutex mutex_;
  std::vector<page_pipe> idle_;
};

/// Finds the stash that is in use, or starts one. For pool threads.
class pipe_stash_finder {
 public:
  std::shared_ptr<pipe_stash> find();

 private:
  std::mutex mutex_;
  std::weak_ptr<pipe_stash> in_use_;
};

}  // namespace loopserve::storage
