#include "server/storage/watch_set.hpp"

#include <sys/inotify.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "server/storage/file_status.hpp"

namespace loopserve::storage {

std::size_t watch_set::system_limit() {
  std::size_t allowed = 8192;
  std::ifstream{"/proc/sys/fs/inotify/max_user_watches"} >> allowed;
  return std::clamp<std::size_t>(allowed / 2, 64, 65536) / 8 * 9;
}

watch_set::watch_set(std::size_t needed, std::size_t precautions)
    : inotify_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)},
      refusal_{inotify_ ? 0 : errno},
      needed_{needed},
      precautions_{precautions} {}

int watch_set::watch(const unique_fd& node) {
  // Another thread may be about to remove the watch that the file had as a precaution.
  for (;; std::this_thread::yield()) {
    const int added = add(node, needed_);
    if (added < 0 || !was_a_precaution(added)) return added;
  }
}

int watch_set::add(const unique_fd& node, group& into) {
  if (!inotify_) return -1;
  // CLOSE_WRITE is the only notice of what was written through mmap. Without MASK_ADD the kernel
  // clears the mask of an existing watch for a moment, and loses the events of that moment.
  constexpr std::uint32_t changes = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE |
                                    IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_EXCL_UNLINK |
                                    IN_MASK_ADD;
  const int added = ::inotify_add_watch(inotify_.get(), path_of(node).c_str(), changes);
  if (added < 0) {
    const bool refused = errno == ENOSPC || errno == ENOMEM || errno == EACCES;
    if (refused && &into == &needed_) refusal_ = errno;
  } else if (const int oldest = note_use(added, into); oldest >= 0) {
    ::inotify_rm_watch(inotify_.get(), oldest);
  }
  return added;
}

int watch_set::note_use(int watch, group& into) {
  const std::scoped_lock lock{mutex_};
  if (was_a_precaution(watch)) return -1;
  if (const auto known = places_.find(watch); known != places_.end()) {
    known->second.in->by_use.erase(known->second.at);
    --known->second.in->size;
  }
  places_.insert_or_assign(watch, place{&into, into.by_use.insert(into.by_use.end(), watch)});
  if (into.by_use.size() <= into.limit) {
    ++into.size;
    return -1;
  }
  const int oldest = into.by_use.front();
  if (&into == &precautions_) ended_[place_among_ended(oldest)] = oldest;
  places_.erase(oldest);
  into.by_use.pop_front();
  return oldest;
}

}  // namespace loopserve::storage
