#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/command_line.hpp"
#include "config/settings.hpp"
#include "config/values.hpp"

namespace loopserve::config {

/// Moves one member of `settings` to and from text.
struct binding {
  value_kind kind;
  std::string placeholder;
  /// A relative path in the text is taken from `folder`.
  std::function<void(settings&, std::string_view, const std::filesystem::path& folder)> set;
  std::function<std::string(const settings&)> get;
  /// Only for a list, whose text has commas between its items and whose `set` appends.
  std::function<void(settings&)> clear;
};

/// One row of the table. The flag, the variable and the file's key all derive from `key`.
struct setting {
  std::string_view key;
  binding value;
  std::string_view help;
  /// What other servers call it. Never accepted, only used to point at the right name.
  std::vector<std::string_view> known_elsewhere_as;

  /// Whether SIGHUP applies a change to it.
  bool reloads() const;
  std::string flag() const;
  /// The flag and its placeholder.
  std::string usage() const;
  std::string variable() const;
};

struct subcommand {
  std::string_view name;  ///< Empty for the one that runs when none is named.
  command what;
  bool needs_root;
  std::string_view help;
  bool takes_json = false;
};

inline constexpr std::string_view variable_prefix = "LOOPSERVE_";
inline constexpr std::string_view root_key = "root";      ///< DIR on the command line.
inline constexpr std::string_view config_key = "config";  ///< The one key that the file lacks.

std::span<const setting> all_settings();

/// The unnamed one comes first.
std::span<const subcommand> all_subcommands();

/// Null if there is none.
const setting* find_setting(std::string_view key);

/// What someone who wrote `name`, in any case and with dashes or underscores, probably meant.
/// Null if nothing is close.
const setting* nearest_setting(std::string_view name);

}  // namespace loopserve::config
