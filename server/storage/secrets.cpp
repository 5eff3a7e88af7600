#include "server/storage/secrets.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "server/storage/mounts.hpp"

namespace loopserve::storage {

secret_files::secret_files(const std::vector<std::string>& paths, bool anywhere)
    : anywhere_{anywhere} {
  namespace fs = std::filesystem;
  for (const std::string& given : paths) {
    std::error_code ignored;
    const fs::path path = fs::absolute(given);
    secret& added = secrets_.emplace_back();
    added.path = path;
    added.place = fs::canonical(path.parent_path(), ignored) / path.filename();
    added.real_path = fs::canonical(path, ignored);
    read_status(AT_FDCWD, path.c_str(), added.at_start);
  }
}

bool secret_files::include(const file_status& candidate, const open_root& root) const {
  return std::ranges::any_of(secrets_, [&](const secret& each) {
    if (candidate == each.at_start) return true;
    // The secret may have been replaced since. Looking is left out where it cannot be the same
    // file, so that a secret on a hung volume holds up nothing.
    const bool may_be = anywhere_ || candidate.links > 1 || candidate.is_same_node(each.at_start) ||
                        is_within(each.place, root.real_path) ||
                        is_within(each.real_path, root.real_path) ||
                        is_within(each.path, root.given_path);
    file_status now;
    return may_be && read_status(AT_FDCWD, each.path.c_str(), now) == 0 &&
           now.is_same_node(candidate);
  });
}

}  // namespace loopserve::storage
