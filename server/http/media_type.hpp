#pragma once

#include <map>
#include <string>
#include <string_view>

namespace loopserve::http {

inline constexpr std::string_view unknown_media_type = "application/octet-stream";

/// Media types by lower-case extension, without its dot.
using media_types = std::map<std::string, std::string, std::less<>>;

/// The Content-Type for a file, by its extension in any letter case. Text is taken to be UTF-8.
std::string media_type_of(std::string_view path, const media_types& overrides = {});

/// Whether compression makes files of this type smaller.
bool is_compressible(std::string_view media_type);

}  // namespace loopserve::http
