#pragma once

#include <cstdint>
#include <optional>

namespace loopserve::detail {

/// How to find a function's caller from one of its instructions, by its .eh_frame entry.
///
/// The canonical frame address (CFA) is the caller's stack pointer.
struct frame_rules {
  enum class base : std::uint8_t { stack_pointer, frame_pointer, other };
  enum class place : std::uint8_t { unchanged, at_offset, undefined, other };

  struct saved_register {
    place where = place::unchanged;
    std::int64_t offset = 0;  ///< from the CFA
  };

  std::uintptr_t function = 0;
  base cfa_base = base::other;
  std::int64_t cfa_offset = 0;
  saved_register frame_pointer;
  saved_register return_address;  ///< undefined in a thread's outermost frame
};

/// Nothing if `pc` is not in loaded code that has unwind tables.
std::optional<frame_rules> find_frame_rules(std::uintptr_t pc);

}  // namespace loopserve::detail
