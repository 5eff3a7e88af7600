#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/storage/budget.hpp"
#include "server/storage/mount_gates.hpp"
#include "server/storage/mounts.hpp"
#include "server/storage/open_file.hpp"
#include "server/storage/options.hpp"
#include "server/storage/secrets.hpp"
#include "server/storage/watch_set.hpp"

namespace loopserve::storage {

/// How the work memory is divided between the tables, which keep their size, and the work itself.
struct memory_plan {
  explicit memory_plan(std::uint64_t work_memory);

  std::size_t watches;
  std::size_t date_records;
  std::uint64_t work;
};

/// What pool threads share. A stuck job can keep it beyond the life of the store.
struct volume {
  /// Blocks.
  volume(const store_options& options, thread_pool& pool);

  /// The most that a walk and what follows it have open at once.
  std::uint64_t descriptors_of_a_job() const { return 4 + link_targets.size(); }

  std::string root;  ///< absolute
  std::vector<std::string> link_targets;
  secret_files secrets;
  std::shared_ptr<file_closer> closer;
  pipe_stash_finder pipes;
  memory_plan plan;
  watch_set watches;
  mount_watcher mounts;
  mount_gates listing_gates;

  std::shared_ptr<budget> memory;
  std::shared_ptr<budget> descriptors;
  /// Of the listings that are being made or sent.
  std::shared_ptr<budget> listing_memory;
};

}  // namespace loopserve::storage
