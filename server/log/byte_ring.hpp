#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace loopserve::log {

/// A bounded queue of byte records, from one thread to one other, with no lock.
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
    const std::uint64_t start = written_.load(std::memory_order_relaxed);
    const std::uint64_t end = start + sizeof(length) + size;
    if (end - known_read_ > capacity_) {
      known_read_ = read_.load(std::memory_order_acquire);
      if (end - known_read_ > capacity_) return false;
    }
    const auto prefix = static_cast<length>(size);
    std::memcpy(at(start), &prefix, sizeof prefix);
    fill(at(start) + sizeof prefix);
    written_.store(end);
    return true;
  }

  /// Passes up to `limit` records to `use`, oldest first. Returns how many.
  template <class Use>
  std::size_t pop(std::size_t limit, Use use) {
    const std::uint64_t end = written_.load();
    std::uint64_t position = read_.load(std::memory_order_relaxed);
    std::size_t count = 0;
    for (; position != end && count < limit; ++count) {
      length size = 0;
      std::memcpy(&size, at(position), sizeof size);
      use(std::string_view{at(position) + sizeof size, size});
      position += sizeof size + size;
    }
    read_.store(position, std::memory_order_release);
    return count;
  }

 private:
  using length = std::uint32_t;

  char* at(std::uint64_t position) { return &bytes_[position & (capacity_ - 1)]; }

  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_;
  alignas(64) std::atomic<std::uint64_t> written_{0};
  std::uint64_t known_read_ = 0;  // the producer's copy, to keep off the consumer's cache line
  alignas(64) std::atomic<std::uint64_t> read_{0};
};

}  // namespace loopserve::log
