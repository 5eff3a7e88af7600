#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include <loopserve/detail/mount_path.hpp>
#include <loopserve/throttling.hpp>

#include "system.hpp"

namespace loopserve {

namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& file) {
  return detail::read_kernel_file(detail::open_to_read(file));
}

bool lists_cpu(const std::string& commas) {
  return (',' + commas + ',').find(",cpu,") != std::string::npos;
}

struct membership {
  std::string path;
  bool version_1 = false;
};

// Lines are "id:controllers:path". Where both versions are mounted, a controller is in the first.
membership parse_membership(const std::string& text) {
  membership found;
  std::istringstream lines{text};
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (lists_cpu(controllers)) return {path, true};
    if (controllers.empty()) found.path = path;
  }
  return found;
}

// The folders of the process's group and of the visible groups above it.
std::vector<fs::path> find_groups(const membership& member, std::istream& mountinfo) {
  for (std::string line; std::getline(mountinfo, line);) {
    std::istringstream words{line};
    const std::vector<std::string> fields{std::istream_iterator<std::string>{words}, {}};
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (member.version_1 ? type != "cgroup" || !lists_cpu(fields.back()) : type != "cgroup2") {
      continue;
    }
    // A container may see only its own part of the tree.
    const fs::path below =
        fs::path{member.path}.lexically_relative(detail::unescape_mount_path(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    std::vector<fs::path> groups{detail::unescape_mount_path(fields[4])};
    for (const fs::path& part : below) {
      if (part != ".") groups.push_back(groups.back() / part);
    }
    return groups;
  }
  return {};
}

std::optional<double> quota_of(const fs::path& group) {
  std::string text = contents_of(group / "cpu.max");
  if (text.empty()) {
    text = contents_of(group / "cpu.cfs_quota_us") + contents_of(group / "cpu.cfs_period_us");
  }
  double quota = 0;
  double period = 0;
  if (std::istringstream{text} >> quota >> period && quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

void add_statistics(cpu_throttling& total, const fs::path& group) {
  std::istringstream pairs{contents_of(group / "cpu.stat")};
  std::string key;
  for (std::uint64_t value = 0; pairs >> key >> value;) {
    if (key == "nr_periods") total.periods += value;
    if (key == "nr_throttled") total.throttled_periods += value;
    if (key == "throttled_time") total.throttled += std::chrono::nanoseconds{value};
    if (key == "throttled_usec") total.throttled += std::chrono::microseconds{value};
  }
}

}  // namespace

cpu_throttling throttling_reader::read() {
  const std::scoped_lock lock{mutex_};
  // Either file fails to open when descriptors have run out, which is no move.
  if (std::string now = contents_of(self_ / "cgroup"); !now.empty() && now != membership_) {
    if (std::ifstream mountinfo{self_ / "mountinfo"}) {
      groups_ = find_groups(parse_membership(now), mountinfo);
      membership_ = std::move(now);
    }
  }
  cpu_throttling total;
  for (const fs::path& group : groups_) {
    const std::optional<double> quota = quota_of(group);
    if (!quota) continue;
    total.quota = std::min(*quota, total.quota.value_or(*quota));
    add_statistics(total, group);
  }
  return total;
}

}  // namespace loopserve
