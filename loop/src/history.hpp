#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <loopserve/published.hpp>

namespace loopserve::detail {

/// The latest values of a series. One thread appends, overwriting the oldest, and never waits;
/// any thread reads, and discards what was overwritten meanwhile.
template <class T>
class history {
 public:
  /// Rounded up to a power of two. Readers get one fewer, since a slot may be half written.
  explicit history(std::size_t capacity)
      : slots_(std::bit_ceil(std::max<std::size_t>(capacity, 2))), mask_{slots_.size() - 1} {}

  std::size_t capacity() const { return mask_ + 1; }
  /// How many values were ever appended.
  std::uint64_t end() const { return end_.get(); }

  void append(const T& value) {
    const std::uint64_t index = end_.get();
    const auto source = std::bit_cast<words>(value);
    slot& target = slots_[index & mask_];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < word_count; ++i) target[i].set(source[i]);
    end_.set(index + 1);
  }

  /// For the writer: others may see a mixture of two values.
  T at(std::uint64_t index) const {
    words copy;
    for (std::size_t i = 0; i < word_count; ++i) copy[i] = slots_[index & mask_][i].get();
    return std::bit_cast<T>(copy);
  }

  /// Those from index `from` up to `to` that are still there, oldest first.
  std::vector<T> read(std::uint64_t from, std::uint64_t to) const {
    from = std::max(from, oldest_safe());
    std::vector<T> values;
    for (std::uint64_t index = from; index < to; ++index) values.push_back(at(index));
    const std::uint64_t lost = std::min(std::max(oldest_safe(), from) - from, values.size());
    values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(lost));
    return values;
  }

  std::vector<T> read() const { return read(0, end()); }

 private:
  static constexpr std::size_t word_count = sizeof(T) / sizeof(std::uint64_t);
  using words = std::array<std::uint64_t, word_count>;
  using slot = std::array<published<std::uint64_t>, word_count>;

  std::uint64_t oldest_safe() const { return std::max<std::uint64_t>(end(), mask_) - mask_; }

  std::vector<slot> slots_;
  std::size_t mask_;
  published<std::uint64_t> end_;
};

/// The start of a text, in a form that a history can hold.
struct short_text {
  std::array<char, published_text::capacity> bytes{};

  static short_text of(std::string_view text) {
    short_text result;
    text.copy(result.bytes.data(), result.bytes.size());
    return result;
  }

  static short_text of(const published_text& text) {
    short_text buffer;
    return of(text.get(buffer.bytes));
  }

  std::string str() const { return {bytes.begin(), std::ranges::find(bytes, '\0')}; }
};

}  // namespace loopserve::detail
