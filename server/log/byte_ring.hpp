#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace loopserve::log {

/// A bounded queue of byte records, from one thread to one other, with no lock.
///
/// Whenever it is empty it starts again at its first byte. So while the reader keeps up, only the
/// first few pages are ever resident, and they stay in the CPU's cache.
class byte_ring {
 public:
  /// `capacity` is a power of two. No record may be longer than `longest`.
  byte_ring(std::size_t capacity, std::size_t longest)
      // A record that starts near the end runs on into spare room instead of wrapping.
      : bytes_{std::make_unique_for_overwrite<char[]>(capacity + longest + sizeof(length))},
        capacity_{capacity} {}

  /// Has `fill` write a record of `size` bytes. False if there is no room.
  template <class Fill>
  bool push(std::size_t size, Fill fill) {
    std::uint64_t start = written_.load(std::memory_order_relaxed);
    if (start == read_.load(std::memory_order_acquire)) {
      start = (start + capacity_ - 1) & ~(capacity_ - 1);
      restart_.store(start, std::memory_order_relaxed);
    }
    const std::uint64_t end = start + sizeof(length) + size;
    if (end - oldest() > capacity_) return false;
    const auto prefix = static_cast<length>(size);
    std::memcpy(at(start), &prefix, sizeof prefix);
    fill(at(start) + sizeof prefix);
    written_.store(end);
    return true;
  }

  /// Passes records to `use`, oldest first, for as long as it returns true. Returns how many.
  template <class Use>
  std::size_t pop(Use use) {
    std::uint64_t end = written_.load();
    std::uint64_t position = oldest();
    std::size_t count = 0;
    for (bool wanted = true; wanted && position < end; ++count) {
      length size = 0;
      std::memcpy(&size, at(position), sizeof size);
      wanted = use(std::string_view{at(position) + sizeof size, size});
      position += sizeof size + size;
      if (position == end) end = written_.load();
    }
    if (count != 0) read_.store(position, std::memory_order_release);
    return count;
  }

 private:
  using length = std::uint32_t;

  char* at(std::uint64_t position) { return &bytes_[position & (capacity_ - 1)]; }
  std::uint64_t oldest() const {
    return std::max(read_.load(std::memory_order_acquire),
                    restart_.load(std::memory_order_relaxed));
  }

  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_;
  alignas(64) std::atomic<std::uint64_t> written_{0};
  std::atomic<std::uint64_t> restart_{0};  // where the producer went when it last found it empty
  alignas(64) std::atomic<std::uint64_t> read_{0};
};

}  // namespace loopserve::log
