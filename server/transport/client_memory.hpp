#pragma once

#include <cstddef>
#include <cstdint>

#include <boost/unordered/unordered_flat_map.hpp>

#include "server/transport/statistics.hpp"

namespace loopserve::transport {

/// What a server's connections hold, in this process and in the kernel, against their budget.
class client_memory {
 public:
  client_memory(std::size_t budget, statistics& stats)
      : tight_{budget / 2},
        crowded_{budget - budget / 16},
        full_{budget - budget / 32},
        budget_{budget},
        gauge_{&stats.client_memory} {
    stats.client_memory_limit.set(static_cast<std::int64_t>(budget));
  }

  /// Changes one holder's share.
  void change(std::size_t from, std::size_t to) {
    used_ = used_ - from + to;
    gauge_->set(static_cast<std::int64_t>(used_));
  }

  /// For a body that waits for a client. It counts once, however many wait to send it.
  void pin(const void* owner, std::size_t size) {
    pinned& body = pinned_[owner];
    if (body.holders++ == 0) change(0, body.size = size);
  }

  void unpin(const void* owner) {
    const auto found = pinned_.find(owner);
    if (--found->second.holders != 0) return;
    change(found->second.size, 0);
    pinned_.erase(found);
  }

  // The levels, lowest first.
  /// A socket is given no more than its client can take at once.
  bool is_tight() const { return used_ > tight_; }
  /// Connections that have long waited for their clients make way.
  bool is_crowded() const { return used_ > crowded_; }
  /// Larger responses are refused.
  bool is_full() const { return used_ > full_; }
  /// The connections that hold most are cut.
  bool is_exceeded() const { return used_ > budget_; }

  std::size_t left_until_tight() const { return is_tight() ? 0 : tight_ - used_; }
  std::size_t left_until_crowded() const { return is_crowded() ? 0 : crowded_ - used_; }
  std::size_t left_until_full() const { return is_full() ? 0 : full_ - used_; }
  std::size_t budget() const { return budget_; }

 private:
  struct pinned {
    std::size_t holders = 0;
    std::size_t size = 0;
  };

  std::size_t used_ = 0;
  std::size_t tight_;
  std::size_t crowded_;
  std::size_t full_;
  std::size_t budget_;
  metrics::gauge* gauge_;
  boost::unordered_flat_map<const void*, pinned> pinned_;
};

}  // namespace loopserve::transport
