#pragma once

#include <string>
#include <string_view>

namespace loopserve::log {

/// Appends `text`, writing each byte for which `unsafe` holds as `\xHH`.
template <class Predicate>
void append_escaped(std::string& out, std::string_view text, Predicate unsafe) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (unsafe(byte)) {
      out.append({'\\', 'x', digits[byte / 16U], digits[byte % 16U]});
    } else {
      out += c;
    }
  }
}

/// `text` as valid UTF-8 that stays on one line and cannot steer a terminal.
std::string one_line(std::string_view text);

}  // namespace loopserve::log
