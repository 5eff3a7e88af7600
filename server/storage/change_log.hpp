#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "server/storage/watch_set.hpp"

namespace loopserve::storage {

/// Stands for a name in a watched folder or, with no name, for the watched thing itself.
/// Different names can share a slot, which costs a needless read and nothing worse.
using change_slot = std::uint16_t;
using slot_list = boost::container::small_vector<change_slot, 12>;
change_slot slot_of(int watch, std::string_view name);
/// The watched thing itself, but not the loss of its watch.
inline change_slot slot_while_watched(int watch) { return slot_of(watch, "/"); }

/// The first slots that a running job rests on, for the loop to look at meanwhile.
class slot_trail {
 public:
  /// On the job's thread.
  void add(change_slot slot) {
    const std::size_t size = size_.load(std::memory_order_relaxed);
    if (size == slots_.size()) return;
    slots_[size] = slot;
    size_.store(size + 1, std::memory_order_release);
  }

  std::span<const change_slot> slots() const {
    return {slots_.data(), size_.load(std::memory_order_acquire)};
  }

 private:
  std::array<change_slot, 64> slots_{};
  std::atomic<std::size_t> size_{0};
};

/// Counts changes. A fact read after moment M holds until one of its slots changes after M.
using moment = std::uint64_t;

/// When each slot last changed. Recording a change costs the same however many cached files rest
/// on it, and a job can be judged by slots that were not known when it started.
class change_log {
 public:
  static constexpr std::size_t slots_in_all = std::size_t{1} << 16U;
  static constexpr std::size_t bytes = slots_in_all * sizeof(moment);

  /// Reads what inotify has queued. Never blocks.
  void drain(const watch_set& watches);
  void record(change_slot slot) { changed_[slot] = ++now_; }
  void record_everything() { everything_changed_ = ++now_; }

  moment now() const { return now_; }

  /// Whether none of `slots` has changed after `since`, which then moves up to now.
  bool still_holds(std::span<const change_slot> slots, moment& since) const {
    return since == now_ || catch_up(slots, since);
  }
  bool still_holds(const slot_list& slots, moment& since) const {
    return since == now_ || catch_up({slots.data(), slots.size()}, since);
  }

 private:
  bool catch_up(std::span<const change_slot> slots, moment& since) const;

  moment now_ = 0;
  moment everything_changed_ = 0;
  std::vector<moment> changed_ = std::vector<moment>(slots_in_all);
};

}  // namespace loopserve::storage
