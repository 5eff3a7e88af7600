#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <loopserve/detail/unique_fd.hpp>

namespace loopserve::storage {

/// Whether `path` is `folder` or lies below it. Both are absolute, with no final slash but for `/`.
bool is_within(std::string_view path, std::string_view folder);

struct mount {
  std::string point;
  std::string type;

  /// Whether every machine that mounts the volume sees the same inode numbers.
  bool has_stable_inodes() const;
  /// Whether only this kernel changes the volume, so that inotify knows of every renamed folder.
  bool is_local() const;
};

class mount_table {
 public:
  /// From the text of /proc/self/mountinfo.
  explicit mount_table(std::string_view mountinfo);

  /// The mount with the longest prefix of an absolute path. Touches no storage.
  const mount& find(std::string_view path) const;
  /// The names of the mount points directly in a folder.
  std::vector<std::string> names_mounted_in(std::string_view folder) const;

 private:
  std::vector<mount> mounts_;  // longest first; the last is always `/`
};

/// The current mount table, for pool threads. The loop gets copies from finished jobs.
class mount_watcher {
 public:
  mount_watcher();

  std::shared_ptr<const mount_table> current();

 private:
  std::mutex mutex_;
  unique_fd mountinfo_;
  std::shared_ptr<const mount_table> table_;
};

}  // namespace loopserve::storage
