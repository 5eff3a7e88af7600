#pragma once

#include <pthread.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <loopserve/watchdog.hpp>

#include "stalls/evidence.hpp"

namespace loopserve::detail {

/// Names the frames of stalls, keeps the records and calls the program. That can be slow, so it
/// has a thread of its own, and the sampler goes on watching.
class reporter {
 public:
  explicit reporter(const watchdog_options& options);
  reporter(const reporter&) = delete;
  reporter& operator=(const reporter&) = delete;
  /// Finishes what is queued.
  ~reporter();

  void submit(raw_stall found);
  /// Newest first. Includes the unfinished stall only if it is the one that began at `busy_since`.
  std::vector<stall> records(time_point busy_since) const;
  stall_total total(stall_cause cause) const;

 private:
  void run();
  const std::string& name_of(std::uintptr_t address);
  void publish(const stall& record);

  const watchdog_options* options_;
  std::map<std::uintptr_t, std::string> names_;  // used by the thread alone
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<raw_stall> queue_;
  std::deque<stall> ended_;  // newest first
  std::optional<stall> unfinished_;
  std::array<stall_total, all_stall_causes.size()> totals_;
  bool closing_ = false;
  pthread_t thread_{};
};

}  // namespace loopserve::detail
