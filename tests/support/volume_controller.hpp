#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tests/support/child_process.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::testing {

/// A mounted `fault_volume`. Its flags, operations and globs are described in fuse/main.cpp.
class volume_controller {
 public:
  volume_controller(const std::filesystem::path& mount_point,
                    const std::vector<std::string>& flags);
  ~volume_controller();
  volume_controller(const volume_controller&) = delete;
  volume_controller& operator=(const volume_controller&) = delete;

  /// The volume's files. Nothing announces a change made here, as with another host's write.
  const temp_dir& backing() const { return backing_; }

  void delay(const std::string& operations, std::chrono::milliseconds time,
             const std::string& glob = "");
  void hang(const std::string& operations, const std::string& glob = "");
  void fail(const std::string& operations, int error, const std::string& glob = "");
  /// Removes every fault, and lets hung calls go on.
  void heal();

  /// Calls by operation, `bytes_read`, and `held`: the calls hanging now.
  std::map<std::string, std::uint64_t> counts(const std::string& glob = "");
  void reset_counts();
  [[nodiscard]] bool holds_a_call();

 private:
  std::string command(const std::string& line);

  temp_dir backing_;
  child_process process_;
};

}  // namespace loopserve::testing
