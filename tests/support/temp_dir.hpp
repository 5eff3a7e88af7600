#pragma once

#include <filesystem>
#include <string_view>

namespace loopserve::testing {

/// A new, empty folder that is removed with all its contents. Its path has no links in it, and
/// every user may read it.
class temp_dir {
 public:
  temp_dir() : temp_dir(std::filesystem::temp_directory_path()) {}
  explicit temp_dir(const std::filesystem::path& parent);
  ~temp_dir();
  temp_dir(const temp_dir&) = delete;
  temp_dir& operator=(const temp_dir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& relative) const {
    return path_ / relative;
  }

  /// Writes a file in place, making its parent folders. Returns its full path.
  std::filesystem::path write(const std::filesystem::path& relative,
                              std::string_view content) const;

  /// Puts a new file in place by rename, as a careful deployment does.
  void replace(const std::filesystem::path& relative, std::string_view content) const;

  /// Makes a symbolic link, or swaps an existing one by rename.
  void link(const std::filesystem::path& relative, const std::filesystem::path& target) const;

 private:
  std::filesystem::path path_;
};

}  // namespace loopserve::testing
