#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace loopserve {

/// The parts of one turn of the loop, in order.
enum class phase : std::uint8_t { timers, pending, idle, poll, check, close };

inline constexpr std::array all_phases{phase::timers, phase::pending, phase::idle,
                                       phase::poll,   phase::check,   phase::close};

/// One value for each phase.
template <class T>
struct per_phase {
  std::array<T, all_phases.size()> values{};

  constexpr T& operator[](phase which) { return values[static_cast<std::size_t>(which)]; }
  constexpr const T& operator[](phase which) const {
    return values[static_cast<std::size_t>(which)];
  }
};

constexpr std::string_view to_string(phase which) {
  constexpr per_phase<std::string_view> names{
      {"timers", "pending", "idle", "poll", "check", "close"}};
  return names[which];
}

constexpr std::optional<phase> parse_phase(std::string_view text) {
  for (const phase which : all_phases) {
    if (to_string(which) == text) return which;
  }
  return std::nullopt;
}

}  // namespace loopserve
