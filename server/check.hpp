#pragma once

#include <string>

#include "config/settings.hpp"

namespace loopserve {

/// Verifies what the settings refer to, short of listening. Throws startup_error.
/// Returns the limits that follow from them, as TOML comments.
std::string check(const config::settings& settings);

}  // namespace loopserve
