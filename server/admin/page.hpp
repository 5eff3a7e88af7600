#pragma once

#include <optional>
#include <string_view>

#include "server/http/response.hpp"

namespace loopserve::admin {

/// The live page, at `/`, or one of its files. Empty for any other path.
std::optional<http::response> page_file(std::string_view path);

}  // namespace loopserve::admin
