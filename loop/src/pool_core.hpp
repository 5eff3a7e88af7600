#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include <loopserve/pool.hpp>

#include "crew.hpp"
#include "timekeeper.hpp"

namespace loopserve::detail {

/// The loop's side of the pool, and the supervising thread that starts all the others.
class pool_core {
 public:
  /// A job that came back. `work` is null if nothing is to be called.
  struct delivery {
    std::shared_ptr<job> work;
    name op;
    time_point ended;
    std::exception_ptr failure;
  };

  pool_core(const pool_options& options, std::shared_ptr<loop_status> status,
            std::shared_ptr<waker> loop_waker, timekeeper& time);
  pool_core(const pool_core&) = delete;
  pool_core& operator=(const pool_core&) = delete;
  ~pool_core() { shut_down(); }

  queue_id queue(std::string_view label);
  bool submit(queue_id queue, name op, std::shared_ptr<job> work, submit_options options);
  void cancel(job& work);
  duration unanswered_for(queue_id queue) const;

  std::size_t referenced() const { return referenced_; }
  bool has_returned() const { return !links_->returned.empty(); }
  bool has_collected() const { return !collected_.empty(); }
  /// Fetches what the workers have returned. Returns how often take() may be called.
  std::size_t collect() {
    if (has_returned()) fetch_returned();
    return collected_.size();
  }
  delivery take();

  /// Releases every job, bar those that are still running after a moment's grace.
  void shut_down();

 private:
  struct progress {
    std::uint64_t answers_seen = 0;
    time_point since;
  };

  queue_status& status_of(std::size_t queue) const { return links_->status->pool.queues[queue]; }
  crew& crew_of(std::size_t queue) const;
  queue_id add_queue(std::string_view label, std::size_t thread_limit);
  void fetch_returned();
  void stop_counting(job_ticket& ticket);
  void supervise();

  timekeeper* time_;
  std::shared_ptr<pool_links> links_;
  std::shared_ptr<crew> blocking_crew_;
  std::shared_ptr<crew> cpu_crew_;
  std::array<progress, pool_status::max_queues> progress_;
  ticket_list collected_;
  std::size_t referenced_ = 0;
  std::atomic<bool> closing_{false};
  std::optional<pthread_t> supervisor_;
};

}  // namespace loopserve::detail
