#pragma once

#include <memory>
#include <string_view>

#include <loopserve/loop.hpp>

#include "server/http/range.hpp"
#include "server/http/target.hpp"
#include "server/log/daemon_log.hpp"
#include "server/storage/cache.hpp"
#include "server/storage/catalog.hpp"
#include "server/storage/compressor.hpp"
#include "server/storage/file_stream.hpp"
#include "server/storage/folder_read.hpp"
#include "server/storage/incidents.hpp"
#include "server/storage/load_board.hpp"
#include "server/storage/lookup.hpp"
#include "server/storage/options.hpp"
#include "server/storage/rechecker.hpp"

namespace loopserve::storage {

/// The served directory as the loop sees it. No call here waits on storage, apart from the
/// constructor. Destroy it after its lookups and streams, and do not run the loop afterwards.
class store final : private rechecker::listener {
 public:
  store(loop& owner, log::daemon_log& log, const store_options& options);
  store(const store&) = delete;
  store& operator=(const store&) = delete;
  ~store();

  /// Takes the kernel's notices. Requests read before this call see all changes made before it.
  void drain_changes() { catalog_.drain_changes(); }

  /// The cached entry if it is fresh, or null. Allocates nothing.
  std::shared_ptr<const entry> find(const http::checked_path& path, need how);
  /// For when find() has nothing. Requests for one path share a job.
  std::unique_ptr<lookup> look_up(const http::checked_path& path, need how, waker& wake);
  /// Says that `absence` is where the file's precompressed copy would be. See entry::lacks_copy().
  void note_absent_copy(const entry& file, http::coding with, const entry& absence) {
    catalog_.absorb(file, with, absence);
  }
  /// Part of a file that is too large to be in memory.
  std::unique_ptr<http::body_source> stream(const entry& file, http::byte_range part, waker& wake);

  /// False, and counted, while the downloads from its mount are more than the pool can keep up
  /// with.
  bool admits_download(const entry& file);

  /// Reads a folder and has `render` describe it, both on the pool.
  std::unique_ptr<folder_read> list(const entry& folder, listing_options options, waker& wake);
  compressor& compressed() { return compressor_; }
  /// Counts the memory of what the site has attached to an entry.
  void charge(const entry& grown, std::uint32_t bytes) { cache_.charge(grown, bytes); }
  /// What the site must take its own working memory from.
  const std::shared_ptr<budget>& work_memory() const { return volume_->memory; }
  void report_hidden(std::string_view path, std::string_view because) {
    incidents_.hidden(path, because);
  }

  /// The queue of the mount that holds the root.
  queue_id root_queue() { return loop_->pool().queue(catalog_.first_route("").mount_point); }
  const statistics& figures() const { return stats_; }

 private:
  slice_queue& slices_of(const entry& file);
  void on_doubt(entry& doubted, bool known_changed) override;
  void on_unused(entry& unused) override;
  void on_root(const file_status& root) override { catalog_.learn_root(root); }

  loop* loop_;
  duration disk_timeout_;
  std::shared_ptr<volume> volume_;
  statistics stats_;
  incidents incidents_;
  cache cache_;
  rechecker rechecker_;
  catalog catalog_;
  compressor compressor_;
  load_board loads_;
  std::array<slice_queue, pool_status::max_queues> slices_;
};

}  // namespace loopserve::storage
