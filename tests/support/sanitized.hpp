#pragma once

namespace loopserve::testing {

/// Whether the product is built with a sanitizer. The test that asks may not be.
#ifdef LOOPSERVE_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

}  // namespace loopserve::testing
