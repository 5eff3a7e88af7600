#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace loopserve::http {

using date = std::chrono::sys_seconds;

/// The wall clock, as coarse and as cheap as it comes.
date current_date();

/// `Sun, 06 Nov 1994 08:49:37 GMT`. Reuses the memory of `out`.
void format_date(date when, std::string& out);

/// Reads any of the three forms of RFC 9110, section 5.6.7.
std::optional<date> parse_date(std::string_view text);

}  // namespace loopserve::http
