#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <loopserve/callback.hpp>
#include <loopserve/status.hpp>
#include <loopserve/timer.hpp>

#include "fifo.hpp"

namespace loopserve::detail {

/// Holds the timeouts, intervals and immediates of one loop, and says which is next.
class timer_store {
 public:
  enum class kind : std::uint8_t { timeout, interval };

  /// A callback taken out to be run.
  struct firing {
    callback function;
    time_point ready;
    timer interval;  ///< if it repeats: where to give the callback back
  };

  struct immediate {
    callback function;  ///< empty if cancelled
    time_point queued;
    bool referenced = false;
  };

  explicit timer_store(std::shared_ptr<loop_status> status) : status_{std::move(status)} {}

  timer add_timer(kind type, time_point now, duration delay, callback&& function);
  timer add_immediate(time_point now, callback&& function) {
    const std::uint64_t number = immediates_.next_number();
    immediate& added = immediates_.push();
    added.function = std::move(function);
    added.queued = now;
    added.referenced = true;
    ++referenced_;
    status_->handles.immediates.add(1);
    return {this, no_slot, number};
  }

  bool active(const timer& id) { return referenced_flag(id) != nullptr; }
  bool cancel(const timer& id);
  void set_referenced(const timer& id, bool referenced);
  void cancel_all();

  std::size_t referenced() const { return referenced_; }
  time_point next_deadline() const {
    return heap_.empty() ? time_point::max() : heap_.front().deadline;
  }

  /// Separates the timers set so far from those set or rescheduled later.
  std::uint64_t mark() const { return next_serial_; }
  bool has_due(time_point now, std::uint64_t mark) const {
    return next_deadline() <= now && heap_.front().order < mark;
  }
  std::size_t count_due(time_point now) const { return count_due_below(0, now); }
  /// Takes the earliest timer. An interval is rescheduled from `now`.
  firing take_timer(time_point now);
  void give_back(firing& fired);

  /// Includes cancelled ones, for which take_immediate() gives an empty callback.
  std::size_t queued_immediates() const { return immediates_.size(); }
  immediate take_immediate() {
    immediate next = immediates_.pop();
    if (next.function) stop_counting(next);
    return next;
  }

 private:
  static constexpr std::uint32_t chunk_size = 256;
  static constexpr std::uint32_t no_slot = UINT32_MAX;  // also in the id of an immediate
  static constexpr std::size_t arity = 4;

  struct slot {
    callback function;
    std::uint64_t serial = 0;  // zero when free
    duration span{};           // an interval's period
    std::uint32_t link = 0;    // the next free slot
    kind type = kind::timeout;
    bool referenced = false;
  };

  struct heap_entry {
    time_point deadline;
    std::uint64_t order = 0;
    std::uint32_t slot = 0;

    bool before(const heap_entry& other) const {
      return deadline != other.deadline ? deadline < other.deadline : order < other.order;
    }
  };

  slot& at(std::uint32_t index) const { return (*chunks_[index / chunk_size])[index % chunk_size]; }
  void stop_counting(const immediate& gone) {
    if (gone.referenced) --referenced_;
    status_->handles.immediates.subtract(1);
  }

  /// Null unless the timer is active.
  bool* referenced_flag(const timer& id);
  published<std::size_t>& count_of(kind type);
  timer occupy(kind type, duration span, callback&& function);
  callback vacate(std::uint32_t index);
  void add_chunk();

  void place(std::size_t position, const heap_entry& entry);
  void settle(std::size_t position, heap_entry entry);
  void remove_from_heap(std::size_t position);
  std::size_t count_due_below(std::size_t position, time_point now) const;

  std::shared_ptr<loop_status> status_;
  std::vector<std::unique_ptr<std::array<slot, chunk_size>>> chunks_;
  std::vector<heap_entry> heap_;
  // By slot. Apart from the slots, since sifting would otherwise miss the cache at every level.
  std::vector<std::uint32_t> heap_positions_;
  fifo<immediate> immediates_;
  std::uint32_t first_free_ = no_slot;
  std::uint64_t next_serial_ = 1;
  std::size_t referenced_ = 0;
};

}  // namespace loopserve::detail
