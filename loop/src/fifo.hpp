#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace loopserve::detail {

/// A queue on a ring that only grows, so that it stops allocating. std::deque never does.
template <class T>
class fifo {
 public:
  bool empty() const { return head_ == tail_; }
  std::size_t size() const { return tail_ - head_; }

  void push(T value) {
    if (size() == capacity_) grow();
    ring_[tail_++ & (capacity_ - 1)] = std::move(value);
  }

  T pop() { return std::move(ring_[head_++ & (capacity_ - 1)]); }

 private:
  void grow() {
    std::vector<T> larger(capacity_ == 0 ? 16 : capacity_ * 2);
    const std::size_t count = size();
    for (std::size_t i = 0; i < count; ++i) larger[i] = pop();
    ring_ = std::move(larger);
    capacity_ = ring_.size();
    head_ = 0;
    tail_ = count;
  }

  std::vector<T> ring_;
  std::size_t capacity_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace loopserve::detail
