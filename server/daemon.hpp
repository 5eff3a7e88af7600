#pragma once

#include <functional>

#include "config/settings.hpp"

namespace loopserve {

/// Serves until told to stop. `reread` is called on a pool thread at each SIGHUP. Throws
/// startup_error.
void serve(const config::settings& settings, std::function<config::settings()> reread);

}  // namespace loopserve
