#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/storage/entry.hpp"
#include "server/storage/mount_gates.hpp"
#include "server/storage/resolver.hpp"
#include "server/storage/secrets.hpp"

namespace loopserve::storage {

/// What pool threads share. A stuck job can keep it beyond the life of the store.
struct volume {
  std::string root;  ///< absolute
  std::vector<std::string> link_targets;
  secret_files secrets;
  std::shared_ptr<file_closer> closer;
  watch_set watches;
  mount_watcher mounts;
  std::atomic<std::size_t> listing_bytes{0};  ///< held by listings that are being made or sent
  mount_gates listing_gates{};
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
  std::vector<change_slot> known_rests_on;
};

/// What the loop can learn of a job before it ends, which on hung storage may be never.
struct load_progress {
  slot_trail trail;
  std::atomic<bool> differs{false};  ///< from the version that is cached
};

struct load_result {
  enum class kind { loaded, unchanged, other_mount, failed, no_root };

  kind what = kind::failed;
  int error = 0;
  std::shared_ptr<entry> loaded;
  /// Static text for the operator, if a default or a permission hides what is there.
  std::string_view hidden_because;
  route next;

  std::vector<change_slot> rests_on;
  file_status root;
  std::string root_real_path;
  std::shared_ptr<const mount_table> mounts;
};

/// Finds out what is at a path, and reads or opens it. Blocks.
load_result load(volume& from, const load_request& request, load_progress& progress);

}  // namespace loopserve::storage
