#include "server/storage/folder_scan.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <limits>
#include <map>

#include "server/http/target.hpp"
#include "server/storage/resolver.hpp"

namespace loopserve::storage {
namespace {

class folder_scanner {
 public:
  folder_scanner(volume& from, const std::string& path)
      : volume_{&from},
        root_{from.root},
        mounts_{from.mounts.current()},
        prefix_{path.empty() ? "" : path + '/'} {
    const resolution folder =
        walk_to(path, {.settled_turns = std::numeric_limits<unsigned>::max()});
    if (folder.what != resolution::kind::node) {
      throw os_error{folder.error != 0 ? folder.error : ENOENT};
    }
    own_mount_ = folder.found_on->point;
    const std::string itself = path_of(folder.node);
    if (read_link(AT_FDCWD, itself.c_str(), real_path_) != 0) throw os_error{ENOENT};
    listing_.reset(::opendir(itself.c_str()));
    if (!listing_) throw os_error{errno};
    mount_points_ = mounts_->names_mounted_in(real_path_);
  }

  const dirent* next() {
    errno = 0;
    const dirent* found = ::readdir(listing_.get());
    if (found == nullptr && errno != 0) throw os_error{errno};
    return found;
  }

  std::optional<folder_item> describe(const dirent& found) {
    const char* name = found.d_name;
    // Looking at a mount point would tie this listing to that volume's health.
    if (found.d_type == DT_DIR && std::ranges::count(mount_points_, name) != 0) {
      return folder_item{.name = name, .is_folder = true};
    }
    const int folder = ::dirfd(listing_.get());
    passes held;  // until the last look at where a link leads
    file_status status;
    int error = read_status(folder, name, status, AT_SYMLINK_NOFOLLOW);
    if (error == 0 && status.is_link()) {
      const resolution target = follow_link(prefix_ + name, held);
      if (target.what != resolution::kind::node) return std::nullopt;
      status = target.status;
    }
    if (error == ENOENT) return std::nullopt;
    if (error != 0) throw os_error{error};
    if (!status.is_folder() && (!status.is_file() || volume_->secrets.include(status, root_))) {
      return std::nullopt;
    }

    const bool open_to_all =
        status.is_folder() ? (status.mode & 0111U) == 0111U : (status.mode & 0444U) == 0444U;
    if (!open_to_all && ::faccessat(folder, name, status.is_folder() ? X_OK : R_OK, 0) != 0) {
      return std::nullopt;
    }
    return folder_item{name, status.is_folder(), status.is_folder() ? 0 : status.size,
                       std::chrono::floor<std::chrono::seconds>(status.modified)};
  }

 private:
  using passes = std::map<std::string, mount_gates::pass>;

  resolution walk_to(const std::string& path, const route& allowed) const {
    return resolve({root_, volume_->link_targets, *mounts_}, path, allowed);
  }

  resolution follow_link(const std::string& path, passes& held) const {
    resolution found = walk_to(path, {own_mount_});
    while (found.what == resolution::kind::other_mount) {
      const route next = found.next;
      if (next.mount_point != own_mount_) {
        held.try_emplace(next.mount_point, volume_->listing_gates, next.mount_point);
      }
      found = walk_to(path, next);
    }
    return found;
  }

  volume* volume_;
  open_root root_;
  std::shared_ptr<const mount_table> mounts_;
  std::string prefix_;
  std::string real_path_;
  std::string own_mount_;
  std::vector<std::string> mount_points_;
  std::unique_ptr<DIR, int (*)(DIR*)> listing_{nullptr, ::closedir};
};

}  // namespace

std::vector<folder_item> scan_folder(volume& from, const std::string& path, bool dotfiles,
                                     const std::function<void(const folder_item&)>& go_on) {
  folder_scanner scanner{from, path};
  std::vector<folder_item> items;
  while (const dirent* found = scanner.next()) {
    const std::string_view name = found->d_name;
    if (name == "." || name == ".." || (!dotfiles && http::is_hidden_name(name))) continue;
    if (auto item = scanner.describe(*found)) go_on(items.emplace_back(std::move(*item)));
  }
  return items;
}

}  // namespace loopserve::storage
