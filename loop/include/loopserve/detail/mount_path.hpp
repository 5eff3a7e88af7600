#pragma once

#include <charconv>
#include <string>

namespace loopserve::detail {

/// A path from /proc/self/mountinfo, where a space, a tab, a newline and a backslash are `\ooo`.
inline std::string unescape_mount_path(std::string text) {
  for (auto at = text.find('\\'); at != std::string::npos && at + 4 <= text.size();
       at = text.find('\\', at + 1)) {
    unsigned char byte = 0;
    std::from_chars(&text[at + 1], &text[at + 4], byte, 8);
    text.replace(at, 4, 1, static_cast<char>(byte));
  }
  return text;
}

}  // namespace loopserve::detail
