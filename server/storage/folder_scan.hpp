#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/http/date.hpp"
#include "server/storage/volume.hpp"

namespace loopserve::storage {

struct folder_item {
  std::string name;
  bool is_folder = false;
  std::uint64_t size = 0;
  std::optional<http::date> modified;  ///< a mount point has none
};

/// The entries of a folder that a request would be given. `go_on` is told of each, and may throw.
/// Blocks. Throws os_error.
std::vector<folder_item> scan_folder(volume& from, const std::string& path, bool dotfiles,
                                     const std::function<void(const folder_item&)>& go_on);

}  // namespace loopserve::storage
