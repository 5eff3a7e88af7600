#pragma once

#include <sys/stat.h>

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include <fuse_lowlevel.h>

#include "tests/support/fuse/fault_table.hpp"

namespace loopserve::fault_volume {

struct volume_options {
  std::string backing;
  std::string mount_point;
  double attr_timeout = 1;
  double entry_timeout = 1;
  bool keep_cache = false;
};

/// A read-only view of the backing folder whose every call goes through a fault table.
/// It uses libfuse's low-level interface, since the high-level one cannot tell a lookup from a
/// getattr.
class passthrough {
 public:
  passthrough(volume_options options, fault_table& faults);

  /// The callbacks for a session whose user data is a `passthrough`.
  static fuse_lowlevel_ops operations();

 private:
  /// One version of one path. Nodes hold no descriptor unless open, so a volume can have more
  /// files than the process has descriptors.
  struct node {
    std::string path;
    ino_t inode = 0;
    int descriptor = -1;
    int open_count = 0;
  };

  void lookup(fuse_req_t request, fuse_ino_t parent, const char* name);
  void getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* file);
  void readlink(fuse_req_t request, fuse_ino_t id);
  void open(fuse_req_t request, fuse_ino_t id, fuse_file_info* file);
  void read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, fuse_file_info* file);
  void flush(fuse_req_t request, fuse_ino_t id, fuse_file_info* file);
  void release(fuse_req_t request, fuse_ino_t id, fuse_file_info* file);
  void opendir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file);
  void readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, fuse_file_info* file);
  void statfs(fuse_req_t request, fuse_ino_t id);

  /// Applies the faults to a call. Returns false if it has been answered with an error.
  bool admit(fuse_req_t request, operation op, const std::string& path);
  node& node_at(fuse_ino_t id);
  fuse_ino_t intern(const std::string& path, ino_t inode);
  int stat_node(const node& target, struct stat& facts);
  int retain_descriptor(node& target);
  void release_descriptor(node& target);
  std::string backing_path(const std::string& path) const { return options_.backing + path; }

  volume_options options_;
  fault_table& faults_;
  std::mutex mutex_;
  std::deque<node> nodes_;
  std::map<std::pair<std::string, ino_t>, fuse_ino_t> ids_;
};

}  // namespace loopserve::fault_volume
