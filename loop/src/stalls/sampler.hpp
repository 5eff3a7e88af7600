#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>

#include <loopserve/throttling.hpp>
#include <loopserve/watchdog.hpp>

#include "stalls/evidence.hpp"
#include "stalls/lookout.hpp"
#include "stalls/reporter.hpp"
#include "stalls/running_stack.hpp"
#include "stalls/thread_probe.hpp"

namespace loopserve::detail {

/// The watchdog's thread. It glances at a working loop twice per threshold, watches a suspect one
/// closely, and sleeps while the loop does.
class sampler {
 public:
  sampler(const loop_status& status, const lookout& inside, reporter& output,
          const watchdog_options& options);
  sampler(const sampler&) = delete;
  sampler& operator=(const sampler&) = delete;
  ~sampler();

 private:
  struct inquiry {
    evidence seen;
    std::uint64_t id = 0;  // given once it is known to be a stall
    time_point next_report;
    bool closed = false;
  };

  void run();
  void follow_loop_thread();
  duration look(duration overslept);
  duration pause(duration length);
  duration park();

  void examine(time_point begin, duration overslept);
  void take_stack(sighting& callback, bool blocked);
  void close_ended_stalls();
  inquiry& inquiry_into(time_point begin);
  void report(inquiry& subject, const stall_outline& outline, bool in_progress);
  scheduler_reading read_scheduler(duration tolerated_age);

  const loop_status* status_;
  const lookout* lookout_;
  reporter* reporter_;
  const watchdog_options* options_;

  std::uint64_t threads_seen_ = 0;
  std::optional<thread_probe> probe_;
  std::optional<running_stack> running_stack_;
  throttling_reader throttling_;
  duration throttled_{};
  time_point throttling_read_;

  std::deque<scheduler_reading> baselines_;
  std::deque<inquiry> inquiries_;
  std::uint64_t outlines_read_ = 0;
  std::uint64_t last_id_ = 0;
  std::uint64_t callbacks_seen_ = 0;

  std::atomic<bool> closing_{false};
  pthread_t thread_{};
};

}  // namespace loopserve::detail
