#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"

namespace loopserve {

/// The root as an absolute path with no final slash. Links are left as they are, since they may
/// be swapped later.
std::string absolute_root(const config::settings& settings);

/// The files of the daemon's own that it must never serve.
std::vector<std::string> secret_paths(const config::settings& settings);

/// The folders of --allow-links-to, as absolute paths.
std::vector<std::string> link_targets(const config::settings& settings);

}  // namespace loopserve
