#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "tests/support/files.hpp"

namespace loopserve::testing {

/// Holds a process of our own cgroup to 10 ms of CPU in every 100.
class cpu_quota {
 public:
  explicit cpu_quota(pid_t process) : process_{std::to_string(process)} {
    std::ifstream membership{"/proc/self/cgroup"};
    for (std::string line; std::getline(membership, line);) {
      const bool ours = version_1_ ? line.find(":cpu:") != std::string::npos ||
                                         line.find(":cpu,") != std::string::npos
                                   : line.starts_with("0::");
      if (ours) home_ = root_ / line.substr(line.find(":/") + 2);
    }
    // Version 2 gives no controller to the children of a group that has processes.
    group_ = (version_1_ ? home_ : root_) / ("loop-test-" + process_);
    std::filesystem::create_directory(group_);
    write_file(group_ / (version_1_ ? "cpu.cfs_quota_us" : "cpu.max"), "10000");
    write_file(group_ / "cgroup.procs", process_);
  }
  cpu_quota(const cpu_quota&) = delete;
  cpu_quota& operator=(const cpu_quota&) = delete;
  ~cpu_quota() {
    std::ofstream{home_ / "cgroup.procs"} << process_;  // which may have ended
    ::rmdir(group_.c_str());
  }

 private:
  std::string process_;
  bool version_1_ = std::filesystem::exists("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::filesystem::path root_ = version_1_ ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
  std::filesystem::path home_;
  std::filesystem::path group_;
};

}  // namespace loopserve::testing
