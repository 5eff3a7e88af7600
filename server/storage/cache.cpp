#include "server/storage/cache.hpp"

#include <algorithm>
#include <random>

#include <xxhash.h>

namespace loopserve::storage {
namespace {

// Never zero, which is an empty ghost's.
std::uint32_t ghost_tag(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 37U) | 1U; }

}  // namespace

cache::cache(std::uint64_t capacity, statistics& stats, std::uint64_t seed,
             std::uint64_t most_open_files)
    : capacity_{capacity},
      most_open_files_{std::min<std::uint64_t>(most_open_files, 256)},
      seed_{seed},
      stats_{&stats},
      ghosts_(std::clamp<std::uint64_t>(capacity / 4096, 256, 1U << 20U)) {
  stats.capacity.set(static_cast<std::int64_t>(capacity));
}

std::uint64_t cache::random_seed() { return std::random_device{}(); }

std::uint64_t cache::hash_of(std::string_view path) const {
  return XXH3_64bits_withSeed(path.data(), path.size(), seed_);
}

std::uint64_t cache::cost_of(const entry& held) {
  constexpr std::uint64_t tables_and_allocator = 256;
  const std::uint64_t content = held.bytes ? held.size : 0;
  const std::uint64_t gaps_in_the_heap = content / 16;
  return sizeof(entry) + tables_and_allocator + held.path.size() + held.presentation_bytes +
         content + gaps_in_the_heap;
}

std::uint8_t cache::price_of(const entry& held) const {
  if (held.is_computed) return 1;
  const std::uint64_t usual = std::max<std::uint64_t>(size_ / (entries_.size() + 1) * 2 / 3, 4096);
  return static_cast<std::uint8_t>(
      std::clamp<std::uint64_t>(cost_of(held) / usual, 1, most_uses / 2));
}

const std::shared_ptr<entry>* cache::find(std::string_view path) const {
  const auto found = entries_.find(hash_of(path));
  return found != entries_.end() && found->second->path == path ? &found->second : nullptr;
}

void cache::insert(const std::shared_ptr<entry>& added) {
  const std::uint64_t hash = hash_of(added->path);
  if (const auto old = entries_.find(hash); old != entries_.end()) erase(*old->second);
  const std::uint64_t cost = cost_of(*added);
  if (cost > capacity_ || (added->large && open_files_ == most_open_files_)) return;

  added->proven_hot = false;
  if (ghost& before = ghost_of(hash); before.tag == ghost_tag(hash)) {
    if (before.evicted != 0) stats_->refetches.add();
    const auto uses = static_cast<std::uint8_t>(before.uses + 1);
    added->proven_hot = uses >= price_of(*added);
    added->uses = added->proven_hot ? 0 : uses;
    before = {};
  }
  while (size_ + cost > capacity_) evict_one();

  entries_.emplace(hash, added);
  (added->proven_hot ? hot_ : probation_).push_back(*added);
  if (!added->proven_hot) probation_size_ += cost;
  if (added->large) ++open_files_;
  size_ += cost;
  stats_->bytes.set(static_cast<std::int64_t>(size_));
  stats_->entries.add(1);
}

void cache::charge(const entry& grown, std::uint32_t bytes) {
  grown.presentation_bytes += bytes;
  if (!holds(grown)) return;
  size_ += bytes;
  if (!grown.proven_hot) probation_size_ += bytes;
  while (size_ > capacity_) evict_one();
  stats_->bytes.set(static_cast<std::int64_t>(size_));
}

void cache::erase(entry& removed) {
  if (holds(removed)) remove(removed, false);
}

void cache::remove(entry& removed, bool evicted) {
  const std::uint64_t hash = hash_of(removed.path);
  if (evicted || removed.proven_hot || removed.uses != 0) {
    const unsigned uses = !evicted && removed.proven_hot ? most_uses : removed.uses;
    ghost_of(hash) = {ghost_tag(hash) & 0x7ff'ffffU, uses & 0xfU, evicted};
  }
  const std::uint64_t cost = cost_of(removed);
  auto& queue = removed.proven_hot ? hot_ : probation_;
  queue.erase(queue.iterator_to(removed));
  if (!removed.proven_hot) probation_size_ -= cost;
  removed.recheck.unlink();
  if (removed.large) --open_files_;
  size_ -= cost;
  stats_->bytes.set(static_cast<std::int64_t>(size_));
  stats_->entries.add(-1);
  if (evicted) stats_->evictions.add();
  entries_.erase(hash);
}

void cache::evict_one() {
  while (true) {
    const bool on_probation = hot_.empty() || probation_size_ > capacity_ / 10;
    auto& queue = on_probation ? probation_ : hot_;
    entry& oldest = queue.front();
    const std::uint8_t price = price_of(oldest);
    if (oldest.uses < price) return remove(oldest, true);

    oldest.uses = static_cast<std::uint8_t>(oldest.uses - price);
    if (on_probation) probation_size_ -= cost_of(oldest);
    oldest.proven_hot = true;
    queue.pop_front();
    hot_.push_back(oldest);
  }
}

}  // namespace loopserve::storage
