#pragma once

#include <map>
#include <string>
#include <string_view>

#include "config/settings.hpp"

// The table of settings, written out for people.

namespace loopserve::config {

/// Where each value that is not a plain default came from, by key.
using origins = std::map<std::string_view, std::string>;

std::string render_help();

/// The table in docs/settings.md.
std::string render_reference();

/// A config file that yields `values`, with each one's origin in a comment.
std::string render_toml(const settings& values, const origins& from);

}  // namespace loopserve::config
