#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <tuple>

#include "tests/unit/loop/timing/watched.hpp"

namespace loopserve::testing {
namespace {

auto in_immediate(const std::function<void()>& body) {
  return [body](loop& events) { events.set_immediate(named("suspect", body)); };
}

using drill = ::testing::TestWithParam<std::tuple<drill_kind, phase>>;

TEST_P(drill, gets_the_right_cause_phase_duration_and_stack) {
  const drill_kind kind = std::get<0>(GetParam());
  const phase where = std::get<1>(GetParam());
  const stall record = stall_from([&](loop& events) {
    events.set_timeout(20ms, [] {});
    EXPECT_TRUE(events.drill(kind, where, 200ms));
  });
  const bool spins = kind == drill_kind::cpu;
  SCOPED_TRACE(to_json(record));
  EXPECT_EQ(record.cause, spins ? stall_cause::cpu : stall_cause::blocked);
  EXPECT_EQ(record.phase, where);
  EXPECT_EQ(record.handler, "drill");
  EXPECT_NEAR(in_ms(record.duration), 200, 20);
  EXPECT_EQ(record.system_call, spins ? "" : "clock_nanosleep");
  EXPECT_THAT(record.stack, Contains(HasSubstr(spins ? "spin_for_drill" : "sleep_for_drill")));
  EXPECT_THAT(record.stack, Contains(HasSubstr("stalls_during")));
  EXPECT_FALSE(record.many_short_callbacks);
}

INSTANTIATE_TEST_SUITE_P(each_phase, drill,
                         ::testing::Combine(::testing::Values(drill_kind::cpu, drill_kind::sleep),
                                            ::testing::Values(phase::timers, phase::pending,
                                                              phase::poll, phase::check,
                                                              phase::close)),
                         [](const auto& test) {
                           return (std::get<0>(test.param) == drill_kind::cpu ? "spin_in_"
                                                                              : "sleep_in_") +
                                  std::string{to_string(std::get<1>(test.param))};
                         });

TEST(drills, are_refused_for_idle_and_while_one_is_waiting) {
  rig unstarted;
  EXPECT_FALSE(unstarted.events.drill(drill_kind::cpu, phase::idle, 1ms));
  EXPECT_TRUE(unstarted.events.drill(drill_kind::cpu, phase::check, 1ms));
  EXPECT_FALSE(unstarted.events.drill(drill_kind::cpu, phase::check, 1ms));
}

// Unoptimised, so its frame is addressed from a register that the kernel does not report.
void read_from_slow_device(int device) {
  char byte = 0;
  EXPECT_EQ(::read(device, &byte, 1), 1);
}

TEST(stalls, a_blocking_read_is_named_with_its_callers_and_subject) {
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  const stall record = stall_from([&](loop& events) {
    // After a sleep long enough for the watchdog to park.
    events.set_timeout(150ms, named("load", [&] {
                         events.set_subject("/slow.bin");
                         const std::jthread device{[&] {
                           std::this_thread::sleep_for(100ms);
                           EXPECT_EQ(::write(pipe[1], "x", 1), 1);
                         }};
                         read_from_slow_device(pipe[0]);
                         events.set_subject("/next.bin");
                       }));
  });
  for (const int end : pipe) ::close(end);
  SCOPED_TRACE(to_json(record));
  EXPECT_EQ(record.system_call, "read");
  EXPECT_EQ(record.handler, "load");
  EXPECT_EQ(record.subject, "/slow.bin");
  EXPECT_THAT(record.stack, Contains(HasSubstr("read_from_slow_device")));
  EXPECT_THAT(record.stack, Contains(HasSubstr("stalls_during")));
}

TEST(stalls, capture_cuts_no_sleep_short_and_the_time_is_split) {
  int interrupted = 0;
  const stall record = stall_from(in_immediate([&] {
    for (int i = 0; i < 60; ++i) {
      spin_for(1ms);
      if (::usleep(4000) != 0) ++interrupted;
    }
  }));
  SCOPED_TRACE(to_json(record));
  EXPECT_EQ(interrupted, 0);
  EXPECT_EQ(record.cause, stall_cause::blocked);
  EXPECT_NEAR(in_ms(record.cpu), 60, 20);
  EXPECT_NEAR(in_ms(record.blocked), 240, 60);
}

void throw_and_allocate_for(duration length) {
  for (const time_point until = clock::now() + length; clock::now() < until;) {
    try {
      throw std::runtime_error{std::string(5000, 'x')};
    } catch (const std::runtime_error& error) {
      ASSERT_EQ(error.what()[4999], 'x');
    }
  }
}

TEST(stalls, capture_is_safe_during_throws_and_inside_malloc) {
  const std::vector<stall> records = stalls_during(
      [](loop& events) {
        for (int i = 0; i < 20; ++i) {
          events.set_timeout(i * 45ms, [] { throw_and_allocate_for(40ms); });
        }
      },
      {.threshold = 2ms});
  EXPECT_THAT(records, Contains(::testing::Field(&stall::stack,
                                                 Contains(HasSubstr("throw_and_allocate_for")))));
}

TEST(stalls, many_short_callbacks_are_reported_as_that) {
  const stall record = stall_from([](loop& events) {
    for (int i = 0; i < 400; ++i) events.set_immediate([] { spin_for(500us); });
  });
  SCOPED_TRACE(to_json(record));
  EXPECT_TRUE(record.many_short_callbacks);
  EXPECT_EQ(record.callbacks, 400);
  EXPECT_EQ(record.phase, phase::check);
  EXPECT_THAT(describe(record), HasSubstr("400 short callbacks"));
}

TEST(stalls, the_longest_callback_of_a_turn_gets_the_blame) {
  const stall record = stall_from([](loop& events) {
    events.set_immediate(named("before", [] { spin_for(20ms); }));
    events.set_immediate(named("culprit", [] { std::this_thread::sleep_for(120ms); }));
    events.defer_close(named("after", [] { spin_for(20ms); }));
  });
  EXPECT_EQ(record.handler, "culprit");
  EXPECT_EQ(record.phase, phase::check);
  EXPECT_EQ(record.cause, stall_cause::blocked);
}

TEST(stalls, one_in_progress_is_visible_and_announced_once) {
  rig stuck;
  std::atomic<int> announced{0};
  const watchdog watching{
      stuck.events,
      {.on_stall = [&](const stall& record) { announced += record.in_progress ? 1 : 0; },
       .report_unfinished_after = 60ms}};
  gate hang;
  stuck.events.set_immediate(named("hang", [&] { hang.pass(); }));
  EXPECT_EQ(watching.current_stall(), 0ms);
  std::jthread runner{[&] { stuck.events.run(); }};
  EXPECT_TRUE(soon([&] { return announced != 0 && watching.current_stall() > 300ms; }));
  const std::vector<stall> during = watching.stalls();
  hang.open();
  runner.join();

  ASSERT_THAT(during, Not(IsEmpty()));
  EXPECT_TRUE(during[0].in_progress);
  EXPECT_EQ(during[0].handler, "hang");
  EXPECT_EQ(during[0].system_call, "futex");
  EXPECT_EQ(watching.current_stall(), 0ms);
  ASSERT_TRUE(soon([&] { return watching.stalls().size() == during.size(); }));
  EXPECT_FALSE(watching.stalls()[0].in_progress);
  EXPECT_EQ(watching.stalls()[0].id, during[0].id);
  EXPECT_EQ(watching.total(stall_cause::blocked).count, 1);
  EXPECT_EQ(announced, 1);
}

TEST(stalls, only_the_newest_records_are_kept) {
  rig sleepy;
  const watchdog watching{sleepy.events, {.threshold = 5ms, .max_records = 2}};
  for (int i = 0; i < 5; ++i) {
    sleepy.events.set_immediate([] { std::this_thread::sleep_for(10ms); });
    sleepy.events.run();
  }
  ASSERT_TRUE(soon([&] { return !watching.stalls().empty() && watching.stalls()[0].id >= 5; }));
  const std::vector<stall> kept = watching.stalls();
  ASSERT_EQ(kept.size(), 2);
  EXPECT_GT(kept[0].begin, kept[1].begin);
}

TEST(stalls, the_host_chooses_the_signal_or_none) {
  const auto spin = in_immediate([] { spin_for(100ms); });
  EXPECT_THAT(stall_from(spin, {.signal = SIGUSR2}).stack, Contains(HasSubstr("spin_for")));
  const stall without = stall_from(spin, {.signal = 0});
  EXPECT_EQ(without.cause, stall_cause::cpu);
  EXPECT_THAT(without.stack, IsEmpty());

  rig host;
  const auto previous = std::signal(SIGUSR1, [](int) {});
  EXPECT_THROW(watchdog(host.events, {.signal = SIGUSR1}), std::invalid_argument);
  EXPECT_THROW(watchdog(host.events, {.signal = SIGKILL}), std::invalid_argument);
  std::signal(SIGUSR1, previous);
}

}  // namespace
}  // namespace loopserve::testing
