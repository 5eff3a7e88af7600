#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <string>

#include <loopserve/detail/unique_fd.hpp>

namespace loopserve::storage {

using file_time = std::chrono::sys_time<std::chrono::nanoseconds>;

/// What `stat` says of one version of a file.
struct file_status {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  file_time modified;
  file_time changed;
  std::uint32_t links = 0;
  std::uint32_t mode = 0;

  bool is_file() const { return S_ISREG(mode); }
  bool is_folder() const { return S_ISDIR(mode); }
  bool is_link() const { return S_ISLNK(mode); }
  bool is_same_node(const file_status& other) const {
    return device == other.device && inode == other.inode;
  }
  /// How long until a write is sure to get a later timestamp than this one; zero if it already is.
  std::chrono::nanoseconds time_to_settle() const;

  bool operator==(const file_status&) const = default;
};

/// A failed system call.
struct os_error {
  int code;
};

// These block. Each that returns an int returns 0 or an errno.

/// Follows links unless `flags` says otherwise. With an empty `path`, it is about `folder` itself,
/// which may be any descriptor.
int read_status(int folder, const char* path, file_status& out, int flags = 0);
/// Reads fewer than `size` bytes only at the end of the file; `size` becomes the number read.
int read_at(int fd, std::uint64_t offset, char* into, std::size_t& size);
/// Reads the first `size` bytes, unless that means waiting for the disk: then it only has the
/// kernel fetch them, and returns EINPROGRESS.
int read_or_fetch(int fd, char* into, std::size_t& size);
int read_link(int folder, const char* path, std::string& out);

/// Throws os_error.
file_status status_of(const unique_fd& node);

/// Enough for is_same_node(), from what the kernel already knows. All zero on failure.
file_status identity_of(const unique_fd& node);

/// A path that leads to the very node that is open, wherever it has moved.
std::string path_of(const unique_fd& node);

}  // namespace loopserve::storage
