#pragma once

#include <string>
#include <string_view>

namespace loopserve {

/// Replaces each byte that is not part of well-formed UTF-8 with U+FFFD.
std::string to_valid_utf8(std::string_view text);

/// Any bytes as a JSON string, with its quotes.
std::string to_json_string(std::string_view text);

}  // namespace loopserve
