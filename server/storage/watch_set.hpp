#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>
#include <unordered_map>

#include "server/base/unique_fd.hpp"

namespace loopserve::storage {

/// The inotify watches, of which the least recently used make way for new ones. The kernel
/// announces each removal, so whatever rested on a removed watch is read again.
class watch_set {
 public:
  /// With no limit given, half of what the kernel allows the user, and at most 65,536.
  explicit watch_set(std::size_t limit = 0);

  /// Watches a folder or a file, and returns the watch's number, or -1. Blocks.
  int watch(const unique_fd& node);

  // For any thread.
  /// To read notices from; negative if the kernel refused.
  int descriptor() const { return inotify_.get(); }
  std::size_t size() const { return size_; }
  /// The errno of the latest refusal, or 0.
  int refusal() const { return refusal_; }

 private:
  /// Returns the watch that must go, or -1.
  int note_use(int watch);

  unique_fd inotify_;
  std::atomic<int> refusal_;
  std::size_t limit_;
  std::atomic<std::size_t> size_{0};

  std::mutex mutex_;  // never held across a system call, and never taken by the loop
  std::list<int> by_use_;
  std::unordered_map<int, std::list<int>::iterator> positions_;
};

}  // namespace loopserve::storage
