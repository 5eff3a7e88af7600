#pragma once

#include <string>
#include <string_view>

#include <toml++/toml.h>

#include "config/settings.hpp"

// The tables of the config file: [[headers]], [[redirects]] and [types]. They have no flags.

namespace loopserve::config {

/// Returns false if `key` is not one of the three. Throws `error`.
bool read_rules(std::string_view key, const toml::node& node, const std::string& file,
                site_rules& into);

}  // namespace loopserve::config
