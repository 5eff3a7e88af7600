#include <cstddef>
#include <cstdint>

#include <loopserve/text.hpp>

namespace loopserve {

namespace {

// The length of the well-formed sequence that `text` starts with, or zero.
std::size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  std::size_t length = 2;
  if (lead >= 0xe0) length = lead >= 0xf0 ? 4 : 3;
  if (text.size() < length) return 0;

  std::uint32_t code = lead & (0x7fU >> length);
  for (const char each : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(each);
    if ((byte & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

}  // namespace

std::string to_valid_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = sequence_length(text);
    result += length != 0 ? text.substr(0, length) : "\xef\xbf\xbd";
    text.remove_prefix(length != 0 ? length : 1);
  }
  return result;
}

std::string to_json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char each : to_valid_utf8(text)) {
    const auto byte = static_cast<unsigned char>(each);
    if (byte < 0x20 || byte == 0x7f) {
      result += {'\\', 'u', '0', '0', hex[byte >> 4U], hex[byte & 0xfU]};
      continue;
    }
    if (each == '"' || each == '\\') result += '\\';
    result += each;
  }
  result += '"';
  return result;
}

}  // namespace loopserve
