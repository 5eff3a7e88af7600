#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <loopserve/loop.hpp>

#include "server/http/range.hpp"
#include "server/http/target.hpp"
#include "server/log/daemon_log.hpp"
#include "server/storage/cache.hpp"
#include "server/storage/compressor.hpp"
#include "server/storage/date_history.hpp"
#include "server/storage/folder_read.hpp"
#include "server/storage/incidents.hpp"
#include "server/storage/loader.hpp"
#include "server/storage/lookup.hpp"
#include "server/storage/rechecker.hpp"

namespace loopserve::storage {

struct store_options {
  std::string root;  ///< absolute, with no final slash
  std::uint64_t cache_size = 0;
  duration disk_timeout = std::chrono::seconds{10};
  std::vector<std::string> secrets;
  /// Folders outside the root that links may lead to.
  std::vector<std::string> link_targets;
};

/// The served directory as the loop sees it. No call here waits on storage, apart from the
/// constructor. Destroy it after its lookups and streams, and do not run the loop afterwards.
class store final : private rechecker::listener {
 public:
  store(loop& owner, log::daemon_log& log, const store_options& options);
  store(const store&) = delete;
  store& operator=(const store&) = delete;
  ~store();

  /// Takes the kernel's notices. Requests read before this call see all changes made before it.
  void drain_changes() { changes_.drain(volume_->watches.descriptor()); }

  /// The cached entry if it is fresh, or null. Allocates nothing.
  std::shared_ptr<const entry> find(const http::checked_path& path, need how);
  /// For when find() has nothing. Requests for one path share a job.
  std::unique_ptr<lookup> look_up(const http::checked_path& path, need how, waker& wake);
  /// Part of a file that is too large to be in memory.
  std::unique_ptr<http::body_source> stream(const entry& file, http::byte_range part, waker& wake);

  /// Reads a folder and has `render` describe it, both on the pool.
  std::unique_ptr<folder_read> list(const entry& folder, listing_options options, waker& wake);
  compressor& compressed() { return compressor_; }
  /// Counts the memory of what the site has attached to an entry.
  void charge(const entry& grown, std::uint32_t bytes) { cache_.charge(grown, bytes); }
  void report_hidden(std::string_view path, std::string_view because) {
    incidents_.hidden(path, because);
  }

  /// The queue of the mount that holds the root.
  queue_id root_queue() { return loop_->pool().queue(first_route("").mount_point); }
  const statistics& figures() const { return stats_; }

 private:
  friend class lookup;
  friend struct shared_load;
  class load_job;

  /// The cached entry unless it is known to have changed, however long ago it was confirmed.
  const std::shared_ptr<entry>* last_copy(std::string_view path);

  /// The load to join, which has no job if it is new.
  shared_load& load_for(std::string_view path);
  route first_route(std::string_view path) const;
  /// Gives the load a new job. If the queue is full, ends it and returns false.
  bool start(shared_load& load, const route& allowed);
  void finish(load_job& ended);
  void learn_layout(const load_result& result);
  void deliver(shared_load& load, load_result& result, time_point read_at);
  void fail(shared_load& load, failure why);
  void end(shared_load& load);

  duration patience_for(const entry& copy) const;
  void offer_last_copy(lookup& waiter);
  void time_out(lookup& waiter);
  void conclude(lookup& waiter, answer result);
  void account(lookup& waiter);
  shared_load& leave(lookup& waiter);
  void withdraw(lookup& waiter);

  void on_doubt(const std::shared_ptr<entry>& doubted, bool known_changed) override;
  void on_unused(entry& unused) override;
  void on_root(const file_status& root) override;

  loop* loop_;
  duration disk_timeout_;
  statistics stats_;
  incidents incidents_;
  std::shared_ptr<volume> volume_;
  change_log changes_;
  date_history dates_;
  cache cache_;
  rechecker rechecker_;
  compressor compressor_;
  std::list<shared_load> loads_;
  std::unordered_map<std::string_view, shared_load*> joinable_;

  // As the latest job found them.
  std::shared_ptr<const mount_table> mounts_;
  std::string root_real_path_;
  file_status root_;
  /// By queue: how long its jobs have lately taken.
  std::array<duration, pool_status::max_queues> pace_{};
};

}  // namespace loopserve::storage
