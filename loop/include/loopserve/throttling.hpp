#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <loopserve/time.hpp>

namespace loopserve {

/// What CPU quotas have done to this process's cgroup and those above it. All zero without one.
struct cpu_throttling {
  std::uint64_t periods = 0;
  std::uint64_t throttled_periods = 0;
  /// Summed over the cores, so it can grow faster than the clock.
  duration throttled{};
  /// The tightest quota, in cores.
  std::optional<double> quota;
};

/// Reads cgroup v1 or v2, and follows the process if it is moved. Any thread but the loop's.
class throttling_reader {
 public:
  /// `self` stands in for /proc/self.
  explicit throttling_reader(std::filesystem::path self = "/proc/self") : self_{std::move(self)} {}

  cpu_throttling read();

 private:
  std::filesystem::path self_;
  std::mutex mutex_;
  std::string membership_;
  std::vector<std::filesystem::path> groups_;
};

}  // namespace loopserve
