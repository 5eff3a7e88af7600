#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace loopserve::config {

/// The lowest memory limit on this process's cgroup (v1 or v2) and its ancestors, in bytes.
/// `system_root` is the folder that holds `proc` and `sys`.
std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& system_root = "/");

}  // namespace loopserve::config
