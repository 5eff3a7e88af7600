#pragma once

#include <string>
#include <vector>

#include "config/error.hpp"
#include "config/settings.hpp"

namespace loopserve::config {

enum class command {
  serve,
  check,
  health,
  doctor,
  stalls,
  trace,
  print,  ///< `--help` or `--version`.
};

struct invocation {
  command what = command::serve;
  settings values;
  /// For `print`, what to print. For `check`, the settings in effect and their origins, as TOML.
  /// Ends in a newline.
  std::string text;
  bool json = false;
};

/// Merges flags, variables and the file, in that order of precedence. `args` leaves out the
/// program's name; `environment` holds `NAME=value` entries. Throws `error`.
///
/// The root is never touched, since its storage may hang: whoever opens it reports on it.
invocation parse(const std::vector<std::string>& args, const std::vector<std::string>& environment);

/// The keys that differ, and that a reload does not apply.
std::vector<std::string> changes_needing_restart(const settings& running, const settings& wanted);

/// parse(), from the arguments of `main`.
invocation parse(int argc, char** argv, char** envp);

}  // namespace loopserve::config
