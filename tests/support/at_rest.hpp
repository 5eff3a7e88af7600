#pragma once

#include <algorithm>
#include <string>

#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {

/// The daemon's sockets, bar any that it inherited as a standard stream.
inline std::size_t socket_count(pid_t process) {
  const std::filesystem::path folder = "/proc/" + std::to_string(process) + "/fd";
  std::size_t count = 0;
  std::error_code closed_meanwhile;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string target = std::filesystem::read_symlink(entry, closed_meanwhile);
    if (std::stoi(entry.path().filename()) > 2 && target.starts_with("socket:")) ++count;
  }
  return count;
}

/// Whether the daemon soon holds nothing for any client: no socket but its two listeners, no open
/// file below `root`, and every gauge of work in progress at zero.
inline ::testing::AssertionResult comes_to_rest(daemon_process& daemon,
                                                const std::filesystem::path& root) {
  std::string left;
  const bool rested = eventually([&] {
    left = socket_count(daemon.pid()) == 2 ? "" : "sockets ";
    for (const std::string& each : open_descriptors(daemon.pid())) {
      if (each.starts_with(root.string() + '/')) left += each + ' ';
    }
    const scrape now = daemon.metrics();
    for (const char* gauge : {"http_connections", "http_active_transfers", "http_blocked_transfers",
                              "pool_queue_depth", "pool_busy_threads"}) {
      if (now.value(gauge) != 0) left += std::string(gauge) + ' ';
    }
    return left.empty();
  });
  return rested ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << "left: " << left;
}

}  // namespace loopserve::testing
