#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "server/http/negotiation.hpp"

namespace loopserve::storage {

/// The size of the result, or 0 if it does not fit in `out`. Takes long.
std::size_t compress(http::coding with, std::string_view input, std::span<char> out);

/// The most that the encoder allocates for an input of this size.
std::uint64_t memory_of_encoder(http::coding with, std::uint64_t input_size);

}  // namespace loopserve::storage
