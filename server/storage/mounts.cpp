#include "server/storage/mounts.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include <loopserve/detail/mount_path.hpp>

#include "server/http/text.hpp"

namespace loopserve::storage {
namespace {

std::string read_from_start(const unique_fd& file) {
  std::string text;
  std::array<char, 8192> piece;
  ::lseek(file.get(), 0, SEEK_SET);
  for (ssize_t got = 0; (got = ::read(file.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), static_cast<std::size_t>(got));
  }
  return text;
}

}  // namespace

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder.size() == 1 || path.size() == folder.size() || path[folder.size()] == '/');
}

bool mount::has_stable_inodes() const {
  constexpr std::array<std::string_view, 12> stable{"ext2",  "ext3", "ext4", "xfs",
                                                    "btrfs", "zfs",  "f2fs", "tmpfs",
                                                    "nfs",   "nfs4", "ceph", "overlay"};
  return std::ranges::find(stable, type) != stable.end();
}

bool mount::is_local() const {
  constexpr auto local =
      std::to_array<std::string_view>({"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs",
                                       "tmpfs", "overlay", "squashfs", "erofs"});
  return std::ranges::find(local, type) != local.end();
}

mount_table::mount_table(std::string_view mountinfo) {
  while (!mountinfo.empty()) {
    std::string_view line = http::take_until(mountinfo, '\n');
    for (int skipped = 0; skipped < 4; ++skipped) http::take_until(line, ' ');
    std::string point = detail::unescape_mount_path(std::string{http::take_until(line, ' ')});
    while (!line.empty() && http::take_until(line, ' ') != "-") {
    }
    mounts_.push_back({std::move(point), std::string{http::take_until(line, ' ')}});
  }
  // Of two mounts on one point, the later hides the earlier.
  std::ranges::reverse(mounts_);
  std::ranges::stable_sort(mounts_, std::greater{}, [](const mount& m) { return m.point.size(); });
  mounts_.push_back({"/", ""});  // a chroot has no line for its root
}

const mount& mount_table::find(std::string_view path) const {
  return *std::find_if(mounts_.begin(), mounts_.end() - 1,
                       [path](const mount& each) { return is_within(path, each.point); });
}

std::vector<std::string> mount_table::names_mounted_in(std::string_view folder) const {
  std::vector<std::string> names;
  for (const mount& each : mounts_) {
    const std::size_t slash = each.point.rfind('/');
    if (each.point.substr(0, std::max<std::size_t>(slash, 1)) == folder) {
      names.push_back(each.point.substr(slash + 1));
    }
  }
  return names;
}

mount_watcher::mount_watcher()
    : mountinfo_{::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)},
      table_{std::make_shared<mount_table>(read_from_start(mountinfo_))} {}

std::shared_ptr<const mount_table> mount_watcher::current() {
  pollfd change{.fd = mountinfo_.get(), .events = POLLPRI};
  const bool changed = ::poll(&change, 1, 0) > 0;
  const std::scoped_lock lock{mutex_};
  if (changed) table_ = std::make_shared<mount_table>(read_from_start(mountinfo_));
  return table_;
}

}  // namespace loopserve::storage
