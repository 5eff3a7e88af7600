#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace loopserve::testing {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The finished lines that contain `part`, without their newlines.
inline std::vector<std::string> lines_of(std::string_view text, std::string_view part = "") {
  std::vector<std::string> lines;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    if (contains(text.substr(0, end), part)) lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

}  // namespace loopserve::testing
