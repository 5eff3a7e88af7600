#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace loopserve::detail {

struct registers {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  /// The kernel does not tell these two for a blocked thread.
  std::optional<std::uintptr_t> frame_pointer;
  std::optional<std::uintptr_t> link;
};

/// A thread's registers and the innermost part of its stack, at one instant.
struct stack_image {
  static constexpr std::size_t max_words = 16384;

  registers top;
  std::vector<std::uintptr_t> words;  ///< from `top.sp` upwards
};

/// An address inside each active function, innermost first. Reads only the image and the loaded
/// code, so a torn or corrupt image gives a wrong answer but no crash.
std::vector<std::uintptr_t> unwind(const stack_image& image);

}  // namespace loopserve::detail
