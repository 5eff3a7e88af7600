#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/storage/entry.hpp"
#include "server/storage/resolver.hpp"
#include "server/storage/secrets.hpp"

namespace loopserve::storage {

/// What pool threads share. A stuck job can keep it beyond the life of the store.
struct volume {
  std::string root;  ///< absolute
  secret_files secrets;
  std::shared_ptr<file_closer> closer;
  watch_set watches;
  mount_watcher mounts;
};

struct load_request {
  std::string path;
  route allowed;
  queue_id queue{};
  /// The version that is cached: if the file is still that, it is not opened.
  std::optional<file_status> known;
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
  int root_watch = -1;
  std::string root_real_path;
  std::shared_ptr<const mount_table> mounts;
};

/// Finds out what is at a path, and reads or opens it. Blocks.
load_result load(volume& from, const load_request& request, slot_trail& trail);

}  // namespace loopserve::storage
