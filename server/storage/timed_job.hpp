#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include <loopserve/loop.hpp>
#include <loopserve/status.hpp>

#include "server/http/body.hpp"

namespace loopserve::storage {

/// A job whose waiters can tell, even before it ends, how much of their wait was the disk's.
class timed_job : public job {
 public:
  explicit timed_job(const loop& owner) : clock_{owner.status()} {}

  /// The far future until a thread takes it.
  time_point began() const { return began_; }

  /// Adds the part of the job's life from `since` until `now`.
  void account(http::storage_time& spent, time_point since, time_point now) const {
    const time_point end = std::clamp(ended_.load(), since, std::max(since, now));
    const time_point start = std::clamp(began(), since, end);
    spent.pool_wait += start - since;
    spent.disk += end - start;
  }

 protected:
  virtual void run() = 0;
  /// Before it is submitted again.
  void reset_times() { began_ = ended_ = time_point::max(); }

 private:
  void work() final {
    began_ = clock_->now();
    run();
    ended_ = clock_->now();
  }

  std::shared_ptr<const loop_status> clock_;
  std::atomic<time_point> began_{time_point::max()};
  std::atomic<time_point> ended_{time_point::max()};
};

}  // namespace loopserve::storage
