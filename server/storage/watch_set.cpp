#include "server/storage/watch_set.hpp"

#include <sys/inotify.h>

#include <algorithm>
#include <fstream>

#include "server/storage/file_status.hpp"

namespace loopserve::storage {
namespace {

std::size_t default_watch_limit() {
  std::size_t allowed = 8192;
  std::ifstream{"/proc/sys/fs/inotify/max_user_watches"} >> allowed;
  return std::clamp<std::size_t>(allowed / 2, 64, 65536);
}

}  // namespace

watch_set::watch_set(std::size_t limit)
    : inotify_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)},
      refusal_{inotify_ ? 0 : errno},
      limit_{limit != 0 ? limit : default_watch_limit()} {}

int watch_set::watch(const unique_fd& node) {
  if (!inotify_) return -1;
  // CLOSE_WRITE is the only notice of what was written through mmap. Without MASK_ADD the kernel
  // clears the mask of an existing watch for a moment, and loses the events of that moment.
  constexpr std::uint32_t changes = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE |
                                    IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_EXCL_UNLINK |
                                    IN_MASK_ADD;
  const int added = ::inotify_add_watch(inotify_.get(), path_of(node).c_str(), changes);
  if (added < 0) {
    if (errno == ENOSPC || errno == ENOMEM || errno == EACCES) refusal_ = errno;
  } else if (const int oldest = note_use(added); oldest >= 0) {
    ::inotify_rm_watch(inotify_.get(), oldest);
  }
  return added;
}

int watch_set::note_use(int watch) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = positions_.find(watch); known != positions_.end()) {
    by_use_.splice(by_use_.end(), by_use_, known->second);
    return -1;
  }
  positions_.emplace(watch, by_use_.insert(by_use_.end(), watch));
  if (by_use_.size() <= limit_) {
    size_ = by_use_.size();
    return -1;
  }
  const int oldest = by_use_.front();
  positions_.erase(oldest);
  by_use_.pop_front();
  return oldest;
}

}  // namespace loopserve::storage
