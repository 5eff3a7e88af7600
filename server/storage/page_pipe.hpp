#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "server/base/unique_fd.hpp"

namespace loopserve::storage {

/// `sendfile` in two steps, so that the file can be checked in between. Nothing is copied.
class page_pipe {
 public:
  /// Sent between two chances for the loop to have the core.
  static constexpr std::uint64_t piece = 256 * 1024;

  /// Whether take() can be asked for that part of a file.
  static bool fits(std::uint64_t offset, std::size_t size);

  /// Each thread has one, which opens its descriptors when first used.
  static page_pipe& of_this_thread();

  /// Returns whether it now holds the whole of that part of the file. Blocks.
  bool take(int file, std::uint64_t offset, std::size_t size);
  /// Returns what send(2) would, and forgets whatever the socket refused.
  ssize_t send_to(int socket);

 private:
  bool prepare(std::size_t capacity);

  unique_fd out_;
  unique_fd in_;
  std::size_t capacity_ = 0;
  std::size_t held_ = 0;
};

}  // namespace loopserve::storage
