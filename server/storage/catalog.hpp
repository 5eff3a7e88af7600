#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <loopserve/loop.hpp>

#include "server/storage/cache.hpp"
#include "server/storage/date_history.hpp"
#include "server/storage/loader.hpp"
#include "server/storage/rechecker.hpp"
#include "server/storage/shortcuts.hpp"

namespace loopserve::storage {

/// What the loop knows of the served directory, and whether that is still so.
class catalog {
 public:
  catalog(loop& owner, volume& files, cache& entries, rechecker& checks);

  void drain_changes() { changes_.drain(*watches_); }
  const change_log& changes() const { return changes_; }

  /// The cached entry if it may be served as it is, or null. Counts as a use.
  const std::shared_ptr<entry>* fresh(std::string_view path);
  /// The cached entry unless it is known to have changed, however long ago it was confirmed.
  const std::shared_ptr<entry>* last_copy(std::string_view path);
  void forget(entry& changed) { cache_->erase(changed); }

  /// Lets `file` stand for `absence`, of its precompressed copy, if that needs no checks of its
  /// own.
  void absorb(const entry& file, http::coding with, const entry& absence);

  route first_route(std::string_view path);
  /// Tells a job what may spare it work. `cached` is the path's last copy, or null.
  void brief(load_request& request, const entry* cached);

  /// From any job that has ended.
  void learn_layout(load_result& result, time_point began);
  void learn_root(const file_status& root);
  /// Caches what a job found, which is `cached` if that is unchanged. Returns false instead if a
  /// change came after `started`.
  bool learn(const std::shared_ptr<entry>& found, entry* cached, load_result& result,
             moment started, time_point read_at);

 private:
  loop* loop_;
  const watch_set* watches_;
  cache* cache_;
  rechecker* rechecker_;
  change_log changes_;
  date_history dates_;
  shortcuts shortcuts_;

  // As the latest job found them.
  std::shared_ptr<const mount_table> mounts_;
  std::string root_real_path_;
  file_status root_;
  std::string scratch_;
};

}  // namespace loopserve::storage
