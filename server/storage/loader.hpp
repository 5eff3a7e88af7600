#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/storage/entry.hpp"
#include "server/storage/resolver.hpp"
#include "server/storage/volume.hpp"

namespace loopserve::storage {

/// An open root that several jobs share.
struct kept_root {
  kept_root(open_root opened, std::shared_ptr<file_closer> closes, queue_id on)
      : root{std::move(opened)}, closer{std::move(closes)}, queue{on} {}
  kept_root(const kept_root&) = delete;
  kept_root& operator=(const kept_root&) = delete;
  ~kept_root() { closer->close(std::move(root.fd), queue, {}); }

  open_root root;
  std::shared_ptr<file_closer> closer;
  queue_id queue;
};

/// What earlier walks found on the way to a path.
struct shortcut {
  std::shared_ptr<const kept_root> root;  ///< null if there is no shortcut
  time_point root_opened;
  plain_folder folder;
  slot_list rests_on;
};

struct load_request {
  std::string path;
  route allowed;
  queue_id queue{};
  /// The version that is cached, if any.
  std::optional<file_status> known;
  /// Whether the same status proves the same bytes, so that the file need not be opened.
  bool status_suffices = false;
  /// If the cached version is watched and on this mount: its slots. One `stat` can then confirm it.
  slot_list known_rests_on;
  /// Whether the file is to be watched even if another's watch must go for that.
  bool watch_file = false;
  /// Whether the thread has better to do than to wait for a small file's bytes.
  bool may_put_off = false;
  shortcut near;
  bool keep_root = false;
  priority rank = priority::middle;
};

struct room {
  std::uint64_t memory = 0;
  std::uint64_t descriptors = 0;
};

/// What a job holds of the budgets.
struct load_claims {
  /// Grows them to at least `wanted`. False if there is no room.
  bool cover(const volume& of, room wanted, priority rank);

  share memory;
  share descriptors;
};

/// What the loop can learn of a job before it ends, which on hung storage may be never.
struct load_progress {
  slot_trail trail;
  std::atomic<bool> differs{false};  ///< from the version that is cached
};

struct load_result {
  enum class kind {
    loaded,
    unchanged,
    other_mount,
    put_off,        ///< the disk has been asked for `fetching`: run it again with these outputs
    no_room,        ///< try again once `lacked` can be claimed
    too_many_open,  ///< it is a large file, and those have all their descriptors
    failed,
    no_root
  };

  kind what = kind::failed;
  int error = 0;
  std::shared_ptr<entry> loaded;
  /// Static text for the operator, if a default or a permission hides what is there.
  std::string_view hidden_because;
  route next;
  room lacked;
  unique_fd fetching;

  slot_list rests_on;
  /// See `entry`. Empty if it is as it was.
  std::optional<bool> lacks_watch;
  /// If it was read through a kept root: when that was opened.
  time_point fresh_as_of = time_point::max();

  // Only from a walk.
  plain_folder deepest;
  std::shared_ptr<const kept_root> kept;
  file_status root;
  std::string root_real_path;
  std::shared_ptr<const mount_table> mounts;
};

struct load_outputs {
  load_claims& claims;
  load_progress& progress;
  load_result& result;
};

/// Finds out what is at a path, and reads or opens it. Blocks.
void load(volume& from, const load_request& request, time_point now, const load_outputs& out);

}  // namespace loopserve::storage
