#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "server/base/unique_fd.hpp"

namespace loopserve::storage {

/// `sendfile` in two steps, so that the file can be checked in between. Nothing is copied.
class page_pipe {
 public:
  /// The most that take() can hold, wherever in a page it starts.
  static constexpr std::size_t capacity = 96 * 1024;

  /// Each thread has one, which opens its descriptors when first used.
  static page_pipe& of_this_thread();

  /// Returns whether it now holds the whole of that part of the file. Blocks.
  bool take(int file, std::uint64_t offset, std::size_t size);
  /// Returns what send(2) would, and forgets whatever the socket refused.
  ssize_t send_to(int socket);

 private:
  bool open();

  unique_fd out_;
  unique_fd in_;
  std::size_t held_ = 0;
};

}  // namespace loopserve::storage
