#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace loopserve {

/// A value that one thread at a time writes and any thread reads. With one writer an addition
/// needs no locked instruction, so it costs what a plain variable does.
template <class T>
class published {
 public:
  published() = default;
  explicit published(T initial) : value_{initial} {}

  T get() const { return value_.load(std::memory_order_acquire); }
  void set(T value) { value_.store(value, std::memory_order_release); }
  void add(T amount) { set(value_.load(std::memory_order_relaxed) + amount); }
  void subtract(T amount) { set(value_.load(std::memory_order_relaxed) - amount); }

 private:
  static_assert(std::atomic<T>::is_always_lock_free);
  std::atomic<T> value_{};
};

/// The same for a short text. Longer texts are cut.
class published_text {
 public:
  static constexpr std::size_t capacity = 96;

  void set(std::string_view text) {
    const std::size_t size = std::min(text.size(), capacity);
    const std::uint64_t version = (header_.get() | size_mask) + 1;
    header_.set(version);
    std::size_t at = 0;
    for (; at + word_size <= size; at += word_size) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data() + at, word_size);
      words_[at / word_size].set(word);
    }
    if (at < size) {
      std::uint64_t word = 0;
      for (std::size_t i = size; i > at; --i) {
        word = word << 8U | static_cast<unsigned char>(text[i - 1]);
      }
      words_[at / word_size].set(little_endian(word));
    }
    header_.set(version | size);
  }

  void clear() { header_.set(header_.get() & ~size_mask); }

  /// Copies it into `buffer`. Empty if the writer is changing it just now.
  std::string_view get(std::array<char, capacity>& buffer) const {
    const std::uint64_t header = header_.get();
    for (std::size_t i = 0; i < words_.size(); ++i) {
      const std::uint64_t word = words_[i].get();
      std::memcpy(&buffer[i * word_size], &word, word_size);
    }
    return {buffer.data(), header_.get() == header ? header & size_mask : 0};
  }

 private:
  static constexpr std::size_t word_size = sizeof(std::uint64_t);
  static constexpr std::uint64_t size_mask = 0xff;

  static constexpr std::uint64_t little_endian(std::uint64_t word) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
  }

  published<std::uint64_t> header_;  // a version above the size
  std::array<published<std::uint64_t>, capacity / word_size> words_;
};

}  // namespace loopserve
