#pragma once

#include <array>
#include <atomic>

namespace loopserve::admin {

/// Passes the latest value from one thread to one other. Neither ever waits: each owns one of
/// three copies, and swaps it for the one in the middle.
template <class T>
class triple_buffer {
 public:
  void publish(const T& value) {
    copies_[writing_] = value;
    writing_ = middle_.exchange(writing_ | unread) & ~unread;
  }

  /// Valid until the next call.
  const T& read() {
    if ((middle_.load() & unread) != 0) reading_ = middle_.exchange(reading_) & ~unread;
    return copies_[reading_];
  }

 private:
  static constexpr unsigned unread = 4;

  std::array<T, 3> copies_{};
  unsigned writing_ = 0;
  std::atomic<unsigned> middle_{1};
  unsigned reading_ = 2;
};

}  // namespace loopserve::admin
