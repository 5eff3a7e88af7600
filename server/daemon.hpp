#pragma once

#include "config/settings.hpp"

namespace loopserve {

/// Serves until told to stop. Throws startup_error.
void serve(const config::settings& settings);

}  // namespace loopserve
