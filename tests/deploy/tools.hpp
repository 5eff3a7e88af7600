#pragma once

#include <filesystem>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/support/child_process.hpp"
#include "tests/support/http_client.hpp"
#include "tests/support/json.hpp"

namespace loopserve::testing {

inline std::filesystem::path in_source(const std::string& relative) {
  return std::filesystem::path(SOURCE_FOLDER) / relative;
}

inline std::string loopback(std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); }

/// `run_tool` for a step that compiles or installs, and so may take minutes.
inline void run_long_tool(const std::vector<std::string>& command) {
  child_process tool({.command = command});
  if (tool.wait(280s) != 0) {
    throw std::runtime_error(command.front() + " failed:\n" + tool.output() + tool.errors());
  }
}

inline std::set<std::string> values_ending_in(const flat_json& document, const std::string& end) {
  std::set<std::string> values;
  for (const auto& [path, value] : document) {
    if (path.ends_with(end)) values.insert(value);
  }
  return values;
}

/// Asks for a stall in the check phase, and returns the status.
inline int request_drill(std::uint16_t admin_port, const std::string& kind, int milliseconds) {
  const std::string query = "phase=check&kind=" + kind + "&ms=" + std::to_string(milliseconds);
  return http_client(admin_port)
      .fetch({.method = "POST", .target = "/debug/drill?" + query})
      .status;
}

}  // namespace loopserve::testing
