#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace loopserve::fault_volume {

enum class operation : std::uint8_t {
  lookup,
  getattr,
  readlink,
  open,
  read,
  flush,
  release,
  opendir,
  readdir,
  statfs,
};

inline constexpr std::array<std::string_view, 10> operation_names{
    "lookup", "getattr", "readlink", "open",    "read",
    "flush",  "release", "opendir",  "readdir", "statfs"};

using operation_set = std::bitset<operation_names.size()>;

struct fault {
  operation_set operations;
  std::string glob;
  std::chrono::microseconds delay{};
  bool hang = false;
  int error = 0;
};

struct tally {
  std::array<std::uint64_t, operation_names.size()> calls{};
  std::uint64_t bytes_read = 0;
  std::uint64_t held = 0;
};

/// The faults in force and the calls seen so far. Any thread may use it.
class fault_table {
 public:
  void add(fault rule);
  void release_hangs();
  void clear();

  /// Counts a call and puts it through the faults that match. Returns its errno, or 0.
  int admit(operation op, const std::string& path);
  void count_bytes(const std::string& path, std::uint64_t bytes);

  tally counts(const std::string& glob) const;
  void reset_counts();

 private:
  fault combined_fault(operation op, const std::string& path) const;

  mutable std::mutex mutex_;
  std::condition_variable faults_removed_;
  std::vector<fault> faults_;
  std::unordered_map<std::string, tally> tallies_;
};

}  // namespace loopserve::fault_volume
