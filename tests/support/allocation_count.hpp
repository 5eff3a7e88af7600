#pragma once

#include <cstddef>

namespace loopserve::testing {

/// How often the calling thread has used `new`. Linking this replaces the global operator.
std::size_t allocations();

}  // namespace loopserve::testing
