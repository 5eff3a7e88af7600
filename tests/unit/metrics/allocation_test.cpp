
#include <loopserve/flight_recorder.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

#include "tests/support/allocation_count.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

TEST(allocation, a_warm_loop_with_every_instrument_makes_none) {
  metrics::loop_metrics figures;
  asio::io_context context;
  loop events{context, {.observer = &figures}};
  const watchdog watching{events};
  const flight_recorder recorder{events};
  const auto work = make_job();
  std::size_t ran = 0;
  const auto round = [&] {
    const auto count = [&ran, step = std::array<std::size_t, 3>{1}] { ran += step[0]; };
    events.set_timeout(0ms, count);
    events.set_interval(1h, count).cancel();
    events.set_immediate(named("flush", count));
    events.next_tick(count);
    events.defer_close(count);
    events.set_subject("/index.html");
    events.pool().submit(thread_pool::other_queue, "open", work);
    events.run();
  };
  round();
  const std::size_t before = allocations();
  for (int i = 0; i < 200; ++i) round();
  EXPECT_EQ(allocations() - before, 0);
  EXPECT_GT(before, 0);
  EXPECT_EQ(ran, 201 * 4);
}

}  // namespace
}  // namespace loopserve::testing
