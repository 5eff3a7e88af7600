#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace loopserve::detail {

/// A queue on a ring that only grows, so that it stops allocating. std::deque never does.
/// Values are numbered in the order they are pushed.
template <class T>
class fifo {
 public:
  bool empty() const { return head_ == tail_; }
  std::size_t size() const { return tail_ - head_; }
  std::uint64_t next_number() const { return tail_; }

  /// The new value's place, which holds an empty or moved-from T.
  T& push() {
    if (size() == capacity_) [[unlikely]]
      grow();
    return ring_[tail_++ & (capacity_ - 1)];
  }

  T pop() { return std::move(ring_[head_++ & (capacity_ - 1)]); }

  /// Null once the value has been popped.
  T* find(std::uint64_t number) {
    return number - head_ < size() ? &ring_[number & (capacity_ - 1)] : nullptr;
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<T> larger(capacity_ == 0 ? 16 : capacity_ * 2);
    for (std::uint64_t number = head_; number != tail_; ++number) {
      larger[number & (larger.size() - 1)] = std::move(ring_[number & (capacity_ - 1)]);
    }
    ring_ = std::move(larger);
    capacity_ = ring_.size();
  }

  std::vector<T> ring_;
  std::size_t capacity_ = 0;
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
};

}  // namespace loopserve::detail
