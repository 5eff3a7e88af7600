#include "timer_store.hpp"

#include <algorithm>

#include "system.hpp"

namespace loopserve {

bool timer::cancel() const { return store_ != nullptr && store_->cancel(*this); }
bool timer::active() const { return store_ != nullptr && store_->active(*this); }

void timer::ref() const {
  if (store_ != nullptr) store_->set_referenced(*this, true);
}

void timer::unref() const {
  if (store_ != nullptr) store_->set_referenced(*this, false);
}

namespace detail {

timer timer_store::add_timer(kind type, time_point now, duration delay, callback&& function) {
  delay = std::max(delay, duration::zero());
  const timer id = occupy(type, delay, std::move(function));
  heap_.emplace_back();
  settle(heap_.size() - 1, {saturating_add(now, delay), id.serial_, id.slot_});
  return id;
}

bool* timer_store::referenced_flag(const timer& id) {
  if (id.slot_ == no_slot) {
    immediate* queued = immediates_.find(id.serial_);
    return queued != nullptr && queued->function ? &queued->referenced : nullptr;
  }
  return at(id.slot_).serial == id.serial_ ? &at(id.slot_).referenced : nullptr;
}

bool timer_store::cancel(const timer& id) {
  if (!active(id)) return false;
  // Destroyed last, since what it captured may set or cancel timers.
  callback discarded;
  if (id.slot_ == no_slot) {
    immediate& queued = *immediates_.find(id.serial_);
    stop_counting(queued);
    discarded = std::move(queued.function);
  } else {
    remove_from_heap(heap_positions_[id.slot_]);
    discarded = vacate(id.slot_);
  }
  return true;
}

void timer_store::set_referenced(const timer& id, bool referenced) {
  bool* flag = referenced_flag(id);
  if (flag == nullptr || std::exchange(*flag, referenced) == referenced) return;
  referenced_ = referenced ? referenced_ + 1 : referenced_ - 1;
}

void timer_store::cancel_all() {
  while (!heap_.empty() || !immediates_.empty()) {
    if (heap_.empty()) {
      take_immediate();
    } else {
      const std::uint32_t index = heap_.back().slot;
      cancel({this, index, at(index).serial});
    }
  }
}

timer_store::firing timer_store::take_timer(time_point now) {
  const heap_entry first = heap_.front();
  slot& held = at(first.slot);
  if (held.type == kind::interval) {
    settle(0, {saturating_add(now, held.span), next_serial_++, first.slot});
    return {std::move(held.function), first.deadline, {this, first.slot, held.serial}};
  }
  remove_from_heap(0);
  return {vacate(first.slot), first.deadline, {}};
}

void timer_store::give_back(firing& fired) {
  if (fired.interval.active()) at(fired.interval.slot_).function = std::move(fired.function);
}

published<std::size_t>& timer_store::count_of(kind type) {
  handle_counts& counts = status_->handles;
  return type == kind::timeout ? counts.timeouts : counts.intervals;
}

timer timer_store::occupy(kind type, duration span, callback&& function) {
  if (first_free_ == no_slot) add_chunk();
  const std::uint32_t index = first_free_;
  slot& held = at(index);
  first_free_ = held.link;
  held.function = std::move(function);
  held.serial = next_serial_++;
  held.span = span;
  held.type = type;
  held.referenced = true;
  ++referenced_;
  count_of(type).add(1);
  return {this, index, held.serial};
}

callback timer_store::vacate(std::uint32_t index) {
  slot& held = at(index);
  if (held.referenced) --referenced_;
  count_of(held.type).subtract(1);
  held.serial = 0;
  held.link = std::exchange(first_free_, index);
  return std::move(held.function);
}

void timer_store::add_chunk() {
  const auto first = static_cast<std::uint32_t>(chunks_.size() * chunk_size);
  heap_positions_.resize(first + chunk_size);
  chunks_.push_back(std::make_unique<std::array<slot, chunk_size>>());
  for (std::uint32_t index = first + chunk_size; index-- > first;) {
    at(index).link = std::exchange(first_free_, index);
  }
}

void timer_store::place(std::size_t position, const heap_entry& entry) {
  heap_[position] = entry;
  heap_positions_[entry.slot] = static_cast<std::uint32_t>(position);
}

// Puts `entry` into the hole at `position`, moving it up or down until the heap is in order.
void timer_store::settle(std::size_t position, heap_entry entry) {
  while (position > 0 && entry.before(heap_[(position - 1) / arity])) {
    const std::size_t parent = (position - 1) / arity;
    place(position, heap_[parent]);
    position = parent;
  }
  for (std::size_t first = position * arity + 1; first < heap_.size();
       first = position * arity + 1) {
    std::size_t least = first;
    for (std::size_t child = first + 1; child < std::min(first + arity, heap_.size()); ++child) {
      if (heap_[child].before(heap_[least])) least = child;
    }
    if (!heap_[least].before(entry)) break;
    place(position, heap_[least]);
    position = least;
  }
  place(position, entry);
}

void timer_store::remove_from_heap(std::size_t position) {
  const heap_entry last = heap_.back();
  heap_.pop_back();
  if (position < heap_.size()) settle(position, last);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the heap, which is 16 levels at most
std::size_t timer_store::count_due_below(std::size_t position, time_point now) const {
  if (position >= heap_.size() || heap_[position].deadline > now) return 0;
  std::size_t count = 1;
  for (std::size_t i = 1; i <= arity; ++i) count += count_due_below(position * arity + i, now);
  return count;
}

}  // namespace detail
}  // namespace loopserve
