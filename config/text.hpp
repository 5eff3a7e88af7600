#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace loopserve::config {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string_view trim(std::string_view text);

/// With each control character as `\uXXXX`, so that it stays on one line.
std::string escape_controls(std::string_view text);

/// A TOML basic string. Control characters are escaped, so a message that shows one stays one line.
std::string quote(std::string_view text);

/// The number of insertions, deletions and replacements that turn one word into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace loopserve::config
