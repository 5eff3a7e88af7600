#pragma once

#include <string>
#include <string_view>

#include "server/http/negotiation.hpp"

namespace loopserve::storage {

/// Empty if the result would not be smaller than `limit`. Takes long.
std::string compress(http::coding with, std::string_view input, std::size_t limit);

}  // namespace loopserve::storage
