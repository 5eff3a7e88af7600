#pragma once

#include <string_view>

namespace loopserve::http {

/// The Content-Type for a file, by its extension in any letter case. Text is taken to be UTF-8.
std::string_view media_type_of(std::string_view path);

}  // namespace loopserve::http
