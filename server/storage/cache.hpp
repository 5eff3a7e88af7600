#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "server/storage/entry.hpp"
#include "server/storage/statistics.hpp"

namespace loopserve::storage {

/// Entries by path, within a budget of bytes. It knows nothing of freshness.
///
/// The policy is S3-FIFO: a new entry is on probation in a tenth of the space, and moves to the
/// rest only if it is used again. So a scan evicts only itself, and a hit reorders nothing.
/// A miss costs much the same whatever the size, so an entry that takes the room of several must be
/// used as many times.
class cache {
 public:
  static std::uint64_t random_seed();

  /// A secret `seed` keeps clients from choosing paths that collide.
  cache(std::uint64_t capacity, statistics& stats, std::uint64_t seed = random_seed(),
        std::uint64_t most_open_files = unlimited);

  /// Valid until the cache is next changed.
  const std::shared_ptr<entry>* find(std::string_view path) const;
  static void note_use(entry& used) {
    if (used.uses < most_uses) ++used.uses;
  }
  std::uint64_t capacity() const { return capacity_; }
  bool is_nearly_full() const { return size_ >= capacity_ - capacity_ / 8; }
  static bool holds(const entry& candidate) { return candidate.is_linked(); }

  /// Replaces the entry of the same path, which hands on its standing. May refuse.
  void insert(const std::shared_ptr<entry>& added);
  /// Counts memory that an entry has gained. May evict it.
  void charge(const entry& grown, std::uint32_t bytes);
  /// Does nothing if the entry is not held. May destroy it.
  void erase(entry& removed);

  /// The memory that an entry takes, with its headers and its place in the tables.
  static std::uint64_t cost_of(const entry& held);

 private:
  static constexpr std::uint8_t most_uses = 15;

  /// Recalls, for a while, that a path was here.
  struct ghost {
    std::uint32_t tag : 27;
    std::uint32_t uses : 4;
    std::uint32_t evicted : 1;
  };

  std::uint64_t hash_of(std::string_view path) const;
  ghost& ghost_of(std::uint64_t hash) { return ghosts_[hash % ghosts_.size()]; }
  /// The uses that earn an entry a round in the queue.
  std::uint8_t price_of(const entry& held) const;
  void remove(entry& removed, bool evicted);
  void evict_one();

  std::uint64_t capacity_;
  std::uint64_t most_open_files_;
  std::uint64_t seed_;
  statistics* stats_;
  std::vector<ghost> ghosts_;
  // By hash alone, so that growing the table touches no entry.
  boost::unordered_flat_map<std::uint64_t, std::shared_ptr<entry>> entries_;
  boost::intrusive::list<entry> probation_;
  boost::intrusive::list<entry> hot_;
  std::uint64_t size_ = 0;
  std::uint64_t probation_size_ = 0;
  std::size_t open_files_ = 0;
};

}  // namespace loopserve::storage
