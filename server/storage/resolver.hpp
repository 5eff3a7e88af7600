#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/storage/change_log.hpp"
#include "server/storage/file_status.hpp"
#include "server/storage/mounts.hpp"
#include "server/storage/root.hpp"
#include "server/storage/watch_set.hpp"

namespace loopserve::storage {

/// Which mount a job may touch.
struct route {
  std::string mount_point;
  /// How many of the walk's turns (its start, then each link) earlier attempts got past.
  unsigned settled_turns = 0;
};

/// A watched folder on a path, with no link, other mount or unwatched folder on the way to it.
struct plain_folder {
  std::size_t path_size = 0;  ///< of the path up to it, with the slash; 0 for the root
  int watch = -1;             ///< negative if there is no such folder
  std::size_t slots = 0;      ///< how many of the walk's slots are about it and the way to it
};

struct resolution {
  enum class kind {
    node,         ///< `node` is open, and inside the root
    failed,       ///< with `error`
    outside,      ///< a link leads out of the root
    other_mount,  ///< nothing there was touched: try again on the queue of `next`
  };

  kind what = kind::failed;
  int error = 0;
  unique_fd node;
  file_status status;
  const mount* found_on = nullptr;
  route next;

  /// Every name that was looked up, each watched before it was. The trail gets them as they come.
  slot_list rests_on;
  plain_folder deepest;
  /// Whether it ended in `deepest`.
  bool is_plain = true;
  /// The latest ctime of the links that were followed.
  file_time links_changed;
};

struct walk_context {
  const open_root& root;
  /// Folders that count as inside, like the root.
  const std::vector<std::string>& link_targets;
  const mount_table& mounts;
  /// Null, both, for a walk whose result is not kept.
  watch_set* watches = nullptr;
  slot_trail* trail = nullptr;
};

/// Walks a path below the root one name at a time, following links itself, so that it can watch
/// each folder and can stop before a link takes it to another mount. Blocks.
resolution resolve(const walk_context& context, std::string_view path, const route& allowed);

}  // namespace loopserve::storage
