#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "config/table.hpp"

// The three places that settings come from. Each rejects names that it does not know, and leaves
// the values as text.

namespace loopserve::config {

struct assignment {
  const setting* row;
  std::string text;
  /// As its author wrote it: `--listen`, `LOOPSERVE_LISTEN`, `a.toml:3: listen`.
  std::string origin;
  /// Where relative paths start; empty for the working directory.
  std::filesystem::path folder;
};

struct flags {
  bool help = false;
  bool version = false;
  bool json = false;
  std::vector<std::string> words;  ///< The arguments that are not flags.
  std::vector<assignment> assignments;
};

flags read_flags(const std::vector<std::string>& args, std::span<const setting> rows);
std::vector<assignment> read_environment(const std::vector<std::string>& environment);
std::vector<assignment> read_file(const std::filesystem::path& file, site_rules& rules);

}  // namespace loopserve::config
