#include <ctime>

#include <loopserve/flight_recorder.hpp>

#include "tests/unit/loop/timing/watched.hpp"

namespace loopserve::testing {
namespace {

// The least of a few measurements, since strangers on the machine can only add to one.
double best_of_five(double good_enough, const std::function<double()>& measure) {
  double best = measure();
  for (int i = 1; i < 5 && best > good_enough; ++i) best = std::min(best, measure());
  return best;
}

TEST(pace, blocking_jobs_run_side_by_side_almost_at_once) {
  const double limit = sanitized ? 150 : 45;
  const auto time_64_jobs_of_30_ms = [] {
    rig cold;
    const time_point began = clock::now();
    for (int i = 0; i < 64; ++i) {
      cold.events.pool().submit(thread_pool::other_queue, "nap",
                                make_job([] { std::this_thread::sleep_for(30ms); }));
    }
    cold.events.run();
    return in_ms(clock::now() - began);
  };
  EXPECT_LE(best_of_five(limit, time_64_jobs_of_30_ms), limit);
}

TEST(pace, quick_jobs_need_few_threads) {
  const auto threads_for_quick_jobs = [] {
    rig quick;
    int left = 10'000;
    const std::function<void()> next = [&] {
      if (--left < 0) return;
      quick.events.pool().submit(thread_pool::other_queue, "nothing", make_job({}, next));
    };
    for (int i = 0; i < 64; ++i) next();
    quick.events.run();
    return static_cast<double>(quick.events.status()->pool.threads);
  };
  EXPECT_LE(best_of_five(8, threads_for_quick_jobs), 8);
}

TEST(pace, an_idle_loop_with_every_instrument_uses_under_half_a_percent_of_a_core) {
  const auto percent_when_idle = [] {
    rig idle;
    const watchdog watching{idle.events};
    const flight_recorder recorder{idle.events};
    idle.events.pool().submit(thread_pool::other_queue, "nothing", make_job());
    std::clock_t used = 0;
    idle.events.set_timeout(100ms, [&] { used = -std::clock(); });
    idle.events.set_timeout(1100ms, [&] { used += std::clock(); });
    idle.events.run();
    return 100.0 * static_cast<double>(used) / CLOCKS_PER_SEC;
  };
  EXPECT_LT(best_of_five(0.5, percent_when_idle), 0.5);
}

}  // namespace
}  // namespace loopserve::testing
