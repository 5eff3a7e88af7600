#include <fnmatch.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "config/error.hpp"
#include "config/sources.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

/// Kubernetes gives every pod these variables for each Service in its namespace, and a Service
/// named `loopserve` or `loopserve-anything` lands in our prefix.
bool describes_a_service(const std::string& entry) {
  constexpr std::array patterns{
      "*_SERVICE_HOST=*",   "*_SERVICE_PORT=*",   "*_SERVICE_PORT_*=*",  "*_PORT=*://*",
      "*_PORT_[0-9]*_TCP*", "*_PORT_[0-9]*_UDP*", "*_PORT_[0-9]*_SCTP*",
  };
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, entry.c_str(), 0) == 0; });
}

[[noreturn]] void reject_variable(std::string_view name) {
  const auto* meant = nearest_setting(name.substr(variable_prefix.size()));
  if (meant == nullptr) {
    throw error{fmt::format("the variable {} is not a setting; unset it, or see loopserve --help",
                            quote(name))};
  }
  throw error{fmt::format("the variable {} is not a setting; did you mean {}?", quote(name),
                          meant->variable())};
}

}  // namespace

std::vector<assignment> read_environment(const std::vector<std::string>& environment) {
  std::vector<assignment> result;
  for (const auto& entry : environment) {
    const auto equals = entry.find('=');
    if (!entry.starts_with(variable_prefix) || equals == std::string::npos) continue;
    const auto name = entry.substr(0, equals);
    // A CRLF file of variables, or a block of YAML, leaves the end of a line in the value.
    const auto text = entry.substr(equals + 1, entry.find_last_not_of("\r\n") - equals);
    // Compose files and charts pass a variable that nobody set as an empty one.
    if (text.empty()) continue;

    if (const auto* row = find_setting(to_lower(name.substr(variable_prefix.size())))) {
      result.push_back({row, text, name});
    } else if (!describes_a_service(entry)) {
      reject_variable(name);
    }
  }
  return result;
}

}  // namespace loopserve::config
