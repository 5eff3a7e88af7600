#include "tests/support/process_facts.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "tests/support/files.hpp"
#include "tests/support/text.hpp"

namespace loopserve::testing {
namespace {

std::filesystem::path proc_folder(pid_t process) { return "/proc/" + std::to_string(process); }

std::size_t status_field(pid_t process, const std::string& name) {
  const std::string line = lines_of(read_file(proc_folder(process) / "status"), name).at(0);
  return std::stoull(line.substr(name.size()));
}

}  // namespace

std::size_t resident_bytes(pid_t process) { return status_field(process, "VmRSS:") * kib; }

std::size_t peak_resident_bytes(pid_t process) { return status_field(process, "VmHWM:") * kib; }

std::size_t thread_count(pid_t process) { return status_field(process, "Threads:"); }

bool is_traced(pid_t process) { return status_field(process, "TracerPid:") != 0; }

double cpu_seconds(pid_t process) {
  clockid_t clock{};
  errno = ::clock_getcpuclockid(process, &clock);
  timespec used{};
  if (errno != 0 || ::clock_gettime(clock, &used) != 0) throw_errno("the process's CPU clock");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

std::vector<std::string> open_descriptors(pid_t process) {
  std::vector<std::string> targets;
  for (const auto& entry : std::filesystem::directory_iterator(proc_folder(process) / "fd")) {
    std::error_code closed_meanwhile;
    const auto target = std::filesystem::read_symlink(entry.path(), closed_meanwhile);
    if (!closed_meanwhile) targets.push_back(target);
  }
  return targets;
}

bool has_open(pid_t process, const std::filesystem::path& file) {
  return std::ranges::count(open_descriptors(process), file.string()) > 0;
}

std::size_t limit_descriptors(pid_t process, std::size_t limit) {
  rlimit before{};
  checked(::prlimit(process, RLIMIT_NOFILE, nullptr, &before), "prlimit");
  const rlimit after{.rlim_cur = limit, .rlim_max = before.rlim_max};
  checked(::prlimit(process, RLIMIT_NOFILE, &after, nullptr), "prlimit");
  return before.rlim_cur;
}

}  // namespace loopserve::testing
