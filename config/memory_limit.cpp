#include "config/memory_limit.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace loopserve::config {
namespace {

// Where v2 writes "max", v1 writes a number just under 2^63.
constexpr std::uint64_t unlimited = std::uint64_t{1} << 62U;

std::uint64_t read_limit(const std::filesystem::path& file) {
  std::uint64_t bytes = 0;
  std::ifstream input{file};
  return input >> bytes ? bytes : unlimited;
}

/// A container may see its own group at the top of the mount while /proc still gives the host's
/// path to it, so levels that do not exist are passed over.
std::uint64_t lowest_limit(std::filesystem::path folder, const std::filesystem::path& group,
                           const char* file) {
  std::uint64_t lowest = read_limit(folder / file);
  for (const auto& level : group.relative_path()) {
    folder /= level;
    lowest = std::min(lowest, read_limit(folder / file));
  }
  return lowest;
}

}  // namespace

std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& system_root) {
  const auto mounts = system_root / "sys/fs/cgroup";
  std::uint64_t lowest = unlimited;
  std::ifstream groups{system_root / "proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty()) {
      lowest = std::min(lowest, lowest_limit(mounts, group, "memory.max"));
    } else if (controllers == "memory") {
      lowest = std::min(lowest, lowest_limit(mounts / "memory", group, "memory.limit_in_bytes"));
    }
  }
  if (lowest == unlimited) return std::nullopt;
  return lowest;
}

}  // namespace loopserve::config
