#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>
#include <unordered_map>

#include <loopserve/detail/unique_fd.hpp>

namespace loopserve::storage {

/// The inotify watches, of which the least recently used make way for new ones. The kernel
/// announces each removal, so whatever rested on a removed watch is read again.
class watch_set {
 public:
  /// Half of what the kernel allows the user, at most 65,536, and an eighth as many again.
  static std::size_t system_limit();

  watch_set(std::size_t needed, std::size_t precautions);

  /// Watches a folder or a file, and returns the watch's number, or -1. Blocks.
  int watch(const unique_fd& node);
  /// For a file with one name, in case it is given another. These watches have a limit of their
  /// own, so that a scan of files does not push out those of folders.
  int watch_as_precaution(const unique_fd& file) { return add(file, precautions_); }

  // For any thread.
  /// To read notices from; negative if the kernel refused.
  int descriptor() const { return inotify_.get(); }
  std::size_t size() const { return needed_.size + precautions_.size; }
  bool has_room_for_a_precaution() const { return precautions_.size < precautions_.limit; }
  /// Whether the watch is one of the precautions that were removed last.
  bool was_a_precaution(int watch) const { return ended_[place_among_ended(watch)] == watch; }
  /// The errno of the latest refusal, or 0.
  int refusal() const { return refusal_; }

 private:
  struct group {
    std::size_t limit;
    std::atomic<std::size_t> size{0};
    std::list<int> by_use;
  };

  struct place {
    group* in;
    std::list<int>::iterator at;
  };

  static constexpr std::size_t ended_kept = 4096;
  static std::size_t place_among_ended(int watch) {
    return static_cast<std::size_t>(watch) % ended_kept;
  }

  int add(const unique_fd& node, group& into);
  /// Returns the watch that must go, or -1.
  int note_use(int watch, group& into);

  unique_fd inotify_;
  std::atomic<int> refusal_;
  std::array<std::atomic<int>, ended_kept> ended_{};

  std::mutex mutex_;  // never held across a system call, and never taken by the loop
  group needed_;
  group precautions_;
  std::unordered_map<int, place> places_;
};

}  // namespace loopserve::storage
