#include "server/storage/store.hpp"

namespace loopserve::storage {

store::store(loop& owner, log::daemon_log& log, const store_options& options)
    : loop_{&owner},
      disk_timeout_{options.disk_timeout},
      volume_{std::make_shared<volume>(options, owner.pool())},
      stats_{.work_memory = volume_->memory, .descriptors = volume_->descriptors},
      incidents_{owner, log, stats_},
      // Files that nobody is downloading must not take the descriptors of those that are wanted.
      cache_{options.cache_size, stats_, cache::random_seed(), volume_->descriptors->limit() / 4},
      rechecker_{owner, volume_, *this},
      catalog_{owner, *volume_, cache_, rechecker_},
      compressor_{owner, cache_, volume_->memory},
      loads_{owner, volume_, catalog_, incidents_, stats_, options} {
  slices_.fill({.gate = admission{options.overload_delay}});
}

store::~store() { volume_->closer->forget_pool(); }

std::shared_ptr<const entry> store::find(const http::checked_path& path, need how) {
  const std::shared_ptr<entry>* held = catalog_.fresh(path.text());
  if (held == nullptr) return nullptr;
  if (how == need::required) stats_.hits.add();
  return *held;
}

std::unique_ptr<lookup> store::look_up(const http::checked_path& path, need how, waker& wake) {
  auto waiter = std::make_unique<lookup>(loads_, how, wake);
  loads_.join(*waiter, path.text());
  return waiter;
}

std::unique_ptr<http::body_source> store::stream(const entry& file, http::byte_range part,
                                                 waker& wake) {
  return stream_file({*loop_, incidents_, disk_timeout_}, slices_of(file), file.large, part, wake);
}

bool store::admits_download(const entry& file) {
  const slice_queue& slices = slices_of(file);
  if (slices.gate.admits(slices.owed, loop_->now())) return true;
  incidents_.refused(failure::overloaded, file.large->queue);
  return false;
}

slice_queue& store::slices_of(const entry& file) {
  return slices_[static_cast<std::size_t>(file.large->queue)];
}

std::unique_ptr<folder_read> store::list(const entry& folder, listing_options options,
                                         waker& wake) {
  return std::make_unique<folder_read>(stream_context{*loop_, incidents_, disk_timeout_}, volume_,
                                       folder, std::move(options), wake);
}

void store::on_doubt(entry& doubted, bool known_changed) {
  const std::string path = doubted.path;
  doubted.in_demand = true;
  if (known_changed) cache_.erase(doubted);
  loads_.refresh(path);
}

void store::on_unused(entry& unused) {
  // Left open, a deleted file would keep its space, and its volume could not be unmounted.
  if (unused.large) cache_.erase(unused);
}

}  // namespace loopserve::storage
