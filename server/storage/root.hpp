#pragma once

#include <string>
#include <string_view>

#include <loopserve/detail/unique_fd.hpp>

namespace loopserve::storage {

/// The served directory as it is at one moment. It is opened afresh for each walk, so a link that
/// is swapped, or a directory that is removed and restored, needs no further care.
struct open_root {
  /// Blocks. Throws os_error.
  explicit open_root(const std::string& path);

  unique_fd fd;
  std::string_view given_path;
  std::string real_path;
};

/// Opens a node below `folder` with O_PATH, which has no effect on a FIFO or a device. The kernel
/// follows no link and refuses to leave `folder`. Sets errno on failure. Blocks.
unique_fd open_beneath(const unique_fd& folder, const char* path, int flags);

/// The same, but for reading, and not leaving the folder's mount either. For a path that `stat` has
/// just shown to be a regular file.
unique_fd open_file_beneath(const unique_fd& folder, const char* path);

/// 0 if files can be served from `path`; otherwise an errno. Blocks.
int try_root(const std::string& path);

/// One line on what try_root() returned: the thing, the cause and the mend.
std::string explain_root_error(const std::string& path, int error);

}  // namespace loopserve::storage
