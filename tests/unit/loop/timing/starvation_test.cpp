#include <sched.h>
#include <unistd.h>

#include "tests/support/cpu_quota.hpp"
#include "tests/unit/loop/timing/watched.hpp"

namespace loopserve::testing {
namespace {

void keep_busy(loop& events, duration length) {
  const timer work = events.set_interval(0ms, [] { spin_for(200us); });
  events.set_timeout(length, [work] { work.cancel(); });
}

void expect_none_blamed_on_the_program(const std::vector<stall>& records) {
  for (const stall& each : records) EXPECT_EQ(each.cause, stall_cause::starved) << to_json(each);
}

auto starved_by(starvation reason) { return ::testing::Field(&stall::starved_by, reason); }

TEST(starvation, a_healthy_loaded_loop_has_no_stall_of_its_own_making) {
  int jobs = 0;
  expect_none_blamed_on_the_program(stalls_during([&](loop& events) {
    keep_busy(events, 1500ms);
    const auto submit = [&] {
      events.pool().submit(thread_pool::other_queue, "nap",
                           make_job([] { std::this_thread::sleep_for(40ms); }, [&] { ++jobs; }));
    };
    const timer source = events.set_interval(2ms, submit);
    events.set_timeout(1500ms, [source] { source.cancel(); });
    events.set_timeout(2s, [] {});
  }));
  EXPECT_GT(jobs, 50);
}

TEST(starvation, a_stopped_process_is_starved_whether_it_was_idle_or_busy) {
  for (const bool busy : {false, true}) {
    std::jthread stopper;
    const std::vector<stall> records = stalls_during([&](loop& events) {
      events.set_interval(busy ? 0h : 1h, [] { spin_for(200us); });
      stopper = std::jthread{[&events] {
        run_command("sleep 0.1; kill -STOP $PPID; sleep 0.5; kill -CONT $PPID");
        events.stop();
      }};
    });
    expect_none_blamed_on_the_program(records);
    ASSERT_THAT(records, Not(IsEmpty()));
    const stall longest = std::ranges::max(records, {}, &stall::duration);
    EXPECT_EQ(longest.starved_by, starvation::stopped) << to_json(longest);
    EXPECT_EQ(longest.phase == phase::idle, !busy);
    EXPECT_GT(in_ms(longest.duration), 390);
  }
}

TEST(starvation, hogs_on_the_same_core_are_a_busy_host) {
  std::vector<stall> records;
  // On a thread of its own, whose priority and core the others inherit and nothing else keeps.
  std::thread{[&] {
    cpu_set_t one_core{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one_core);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one_core, &one_core), 0);
    std::array<std::jthread, 2> hogs;
    for (std::jthread& hog : hogs) {
      hog = std::jthread{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) spin_for(100us);
      }};
    }
    records = stalls_during([](loop& events) {
      EXPECT_NE(::nice(15), -1);
      keep_busy(events, 800ms);
    });
  }}.join();
  expect_none_blamed_on_the_program(records);
  EXPECT_THAT(records, Contains(starved_by(starvation::busy_host)));
  EXPECT_THAT(records, Not(Contains(starved_by(starvation::throttled))));
}

TEST(privileged_starvation, a_cgroup_quota_is_throttling) {
  std::optional<cpu_quota> quota;
  const std::vector<stall> records = stalls_during([&](loop& events) {
    quota.emplace(::getpid());
    keep_busy(events, 800ms);
  });
  quota.reset();
  expect_none_blamed_on_the_program(records);
  const auto throttled = std::ranges::count(records, starvation::throttled, &stall::starved_by);
  EXPECT_GE(throttled, 3);
  EXPECT_THAT(records, Not(Contains(starved_by(starvation::stopped))));
}

}  // namespace
}  // namespace loopserve::testing
