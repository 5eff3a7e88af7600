#pragma once

#include <vector>

#include "config/settings.hpp"
#include "server/http/proxies.hpp"
#include "server/site/rules.hpp"

namespace loopserve {

/// Reads the password file, so it blocks. Throws startup_error.
site::rules site_rules_from(const config::settings& settings);

std::vector<http::network> trusted_proxies_from(const config::settings& settings);

}  // namespace loopserve
