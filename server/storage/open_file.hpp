#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <thread>

#include <loopserve/detail/unique_fd.hpp>
#include <loopserve/pool.hpp>

#include "server/base/waker.hpp"
#include "server/storage/budget.hpp"
#include "server/storage/file_status.hpp"
#include "server/storage/page_pipe.hpp"

namespace loopserve::storage {

/// Keeps `close` off the loop.
class file_closer {
 public:
  /// Make it on the loop's thread.
  explicit file_closer(thread_pool& pool) : pool_{&pool} {}

  /// Any thread.
  void close(unique_fd file, queue_id queue, const std::string& path, share descriptor = {});
  /// For when the loop has ended. On the loop's thread.
  void forget_pool() { pool_ = nullptr; }

 private:
  std::thread::id loop_thread_ = std::this_thread::get_id();
  thread_pool* pool_;
};

/// A hash of a few blocks spread over the first `size` bytes of a file. Blocks. Throws os_error.
std::uint64_t sample_blocks(int fd, std::uint64_t size);

/// One version of a file that is too large to read whole. All its downloads share the descriptor,
/// since on FUSE each further open would throw away the pages that the others have read.
struct open_file {
  open_file() = default;
  open_file(const open_file&) = delete;
  open_file& operator=(const open_file&) = delete;
  ~open_file() { closer->close(std::move(fd), queue, path, std::move(descriptor)); }

  /// Whether the bytes that the file had when opened are still the same, as far as can be told.
  /// `last_seen` starts as `opened`, and is the caller's own. Blocks. Throws os_error.
  bool is_intact(file_status& last_seen) const;

  std::shared_ptr<file_closer> closer;
  std::shared_ptr<pipe_stash> pipes;
  queue_id queue{};
  std::string path;
  unique_fd fd;
  share descriptor;
  file_status opened;
  std::uint64_t samples = 0;
  /// Whether a write could have come after `opened` without changing it.
  bool unsettled = false;
  /// Set by the first download to find it changed, so that no other starts on it.
  mutable std::atomic<bool> spoiled{false};

  /// Whether the last piece that any download took came without delay.
  mutable std::atomic<bool> was_quick{false};

  /// The loop's own: slices of this file on the pool, and the downloads that wait to add theirs.
  mutable std::size_t slices_out = 0;
  mutable std::list<waker*> held_back;
};

}  // namespace loopserve::storage
