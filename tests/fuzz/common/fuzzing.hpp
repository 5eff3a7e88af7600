#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

namespace loopserve::fuzz {

/// Ends the process, which makes libFuzzer save the input.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool contains_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

/// The fuzzer's bytes, taken from the front. Past their end come zeros and empty text.
class input {
 public:
  explicit input(std::string_view bytes) : rest_{bytes} {}
  input(const std::uint8_t* data, std::size_t size)
      : rest_{reinterpret_cast<const char*>(data), size} {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Up to the separator, which is dropped.
  std::string_view until(std::string_view separator) {
    const std::string_view taken = take(rest_.find(separator));
    take(separator.size());
    return taken;
  }

  std::string_view line() { return until("\n"); }

  /// Most significant byte first.
  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    for (const char each : take(size)) value = value << 8U | static_cast<unsigned char>(each);
    return value;
  }

  unsigned byte() { return static_cast<unsigned>(number(1)); }

 private:
  std::string_view rest_;
};

/// One of the things that a target tests. An input's first byte is the letter of its subject.
struct subject {
  char letter;
  void (*test)(input);
};

/// What LLVMFuzzerTestOneInput returns to keep an input out of the corpus.
inline constexpr int useless_input = -1;

inline int test_one_of(std::span<const subject> subjects, input bytes) {
  const auto found = std::ranges::find(subjects, static_cast<char>(bytes.byte()), &subject::letter);
  if (found == subjects.end()) return useless_input;
  found->test(bytes);
  return 0;
}

}  // namespace loopserve::fuzz
