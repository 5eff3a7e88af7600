#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include <loopserve/name.hpp>
#include <loopserve/phase.hpp>
#include <loopserve/published.hpp>
#include <loopserve/time.hpp>

namespace loopserve {

/// Running totals of the time in each phase, right at any instant: the phase in progress counts.
class phase_totals {
 public:
  void start(phase which, time_point at) { words_[which].subtract(doubled(at) - 1); }
  void stop(phase which, time_point at) { words_[which].add(doubled(at) - 1); }

  duration read(phase which, time_point now) const {
    const duration::rep word = words_[which].get();
    return duration{(word % 2 == 0 ? word : word + doubled(now) - 1) / 2};
  }

 private:
  static duration::rep doubled(time_point at) { return at.time_since_epoch().count() * 2; }

  // Twice the total; while the phase runs, less twice its start, plus one. Being one word, it
  // cannot be read half updated, even if the loop's thread is frozen.
  per_phase<published<duration::rep>> words_;
};

/// What exists on a loop, referenced or not.
struct handle_counts {
  published<std::size_t> timeouts;
  published<std::size_t> intervals;
  published<std::size_t> immediates;
  published<std::size_t> jobs;     ///< submitted, and neither delivered nor cancelled
  published<std::size_t> open;     ///< `handle` objects not yet closed
  published<std::size_t> closing;  ///< closes not yet delivered
};

/// One queue of the pool.
struct queue_status {
  std::string label;
  std::size_t thread_limit = 0;
  std::size_t length_limit = 0;

  // Written by the loop.
  published<std::uint64_t> submitted;
  published<std::uint64_t> dropped;  ///< cancelled before they started
  published<std::uint64_t> refused;

  // Written by the pool's threads, so kept off the loop's cache line.
  alignas(64) published<std::uint64_t> started;
  published<std::uint64_t> finished;
  published<std::size_t> stuck;

  std::size_t waiting() const {
    // Read before `submitted`, so that the difference cannot be negative.
    const std::uint64_t gone = started.get() + dropped.get();
    return submitted.get() - gone;
  }

  std::size_t running() const {
    const std::uint64_t gone = finished.get();
    return started.get() - gone;
  }
};

struct pool_status {
  /// Sixteen labels of the program's choice, and the built-in "cpu" and "other".
  static constexpr std::size_t max_queues = 18;

  std::array<queue_status, max_queues> queues;
  published<std::size_t> queue_count;  ///< entries of `queues` that may be read
  std::atomic<std::size_t> threads{0};
  published<std::uint64_t> thread_failures;  ///< times that the system refused a thread
};

/// What a loop is doing. The loop writes it without locks; any thread may read it, also after the
/// loop is gone.
struct loop_status {
  published<phase> current_phase;
  published<name> handler;  ///< of the callback that is running, or that ran last
  published_text subject;
  /// When the loop last looked for events; while it sleeps, when it is due to wake. The far future
  /// when it is not running.
  published<time_point> busy_since{time_point::max()};
  published<bool> loop_destroyed;
  published<std::uint64_t> turns;
  published<std::uint64_t> callbacks;
  phase_totals time_in;
  handle_counts handles;
  pool_status pool;

  /// A watcher that sleeps on this futex word while it is 1 is woken before the next callback.
  mutable std::atomic<std::uint32_t> watcher_parked{0};
  std::atomic<const time_source*> injected_time{nullptr};

  /// A reading of the loop's clock.
  time_point now() const {
    const time_source* source = injected_time.load();
    return source != nullptr ? source->now() : clock::now();
  }
};

}  // namespace loopserve
