#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/stall.hpp>

namespace loopserve::admin {

struct descriptor_use {
  std::uint64_t open = 0;
  std::uint64_t limit = 0;
};

/// What one limit has cost clients since the start. Closing an idle connection costs them nothing.
struct losses {
  std::uint64_t refused = 0;
  std::uint64_t refused_by_storage = 0;
  std::uint64_t cut_short = 0;
};

/// The daemon's figures at one moment.
struct vitals {
  metrics::loop_snapshot loop;

  // Totals since the start.
  std::uint64_t requests = 0;
  std::uint64_t server_errors = 0;
  std::uint64_t client_timeouts = 0;
  std::uint64_t cache_lookups = 0;
  std::uint64_t cache_refetches = 0;
  std::uint64_t storage_timeouts = 0;
  std::uint64_t dropped_access_lines = 0;
  std::uint64_t dropped_daemon_lines = 0;
  losses to_connection_limit;
  losses to_descriptor_limit;
  losses to_memory_limit;
  losses to_overload;

  // The state now.
  duration current_stall{};
  std::uint64_t connections = 0;
  std::uint64_t blocked_transfers = 0;
  std::uint64_t cache_capacity = 0;
  descriptor_use descriptors;
};

/// How much a total grew. A cgroup's totals start again when the process is moved to another.
template <class Number>
Number growth(Number before, Number after) {
  return after > before ? after - before : Number{};
}

/// From one reading to a later one.
struct stretch {
  const vitals& from;
  const vitals& to;

  duration length() const { return to.loop.taken - from.loop.taken; }
  double seconds() const { return to_seconds(length()); }
  std::uint64_t increase(std::uint64_t vitals::* total) const {
    return growth(from.*total, to.*total);
  }
  metrics::histogram_snapshot lag() const { return to.loop.lag.since(from.loop.lag); }
  /// What the pool's queues did, with their state at the end.
  std::vector<metrics::loop_snapshot::queue> queues() const;
  std::vector<metrics::loop_snapshot::handler> handlers() const;
};

/// The last minute: readings about a second apart, and the stalls.
class recent_past {
 public:
  static constexpr std::chrono::seconds reach{60};

  explicit recent_past(vitals first) { readings_.push_back(std::move(first)); }

  /// However often it is called, about one reading a second is kept, and always the latest.
  void add(vitals reading, std::vector<stall> stalls = {});

  /// Oldest first; never empty.
  const std::deque<vitals>& readings() const { return readings_; }
  /// Newest first.
  const std::vector<stall>& stalls() const { return stalls_; }
  stretch whole() const { return last(reach * 2); }
  /// At least that long, unless the daemon is younger.
  stretch last(duration length) const;
  /// The longest stretch in which `holds` is true from each reading to the next.
  stretch longest(const std::function<bool(const stretch&)>& holds) const;

 private:
  std::deque<vitals> readings_;
  std::vector<stall> stalls_;
};

/// Counts the process's descriptors, but less often where that is slow: before Linux 6.2 it takes
/// time in proportion to their number.
class descriptor_counter {
 public:
  descriptor_use read(time_point now);

 private:
  descriptor_use last_;
  time_point next_count_;
};

}  // namespace loopserve::admin
