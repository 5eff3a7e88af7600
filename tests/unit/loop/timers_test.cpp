#include <map>
#include <random>
#include <stdexcept>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

using timers = manual_time_test;

TEST_F(timers, fire_in_deadline_order_and_then_in_the_order_set) {
  events.set_timeout(20ms, note("late"));
  events.set_timeout(10ms, note("first"));
  events.set_timeout(10ms, note("second"));
  events.run();
  EXPECT_THAT(log, ElementsAre("first", "second", "late"));
  EXPECT_EQ(time.now() - start, 20ms);
}

TEST_F(timers, never_fire_early) {
  events.set_timeout(10ms, note("due"));
  time.advance(10ms - 1ns);
  EXPECT_TRUE(events.run_turn(false));
  EXPECT_THAT(log, IsEmpty());
  time.advance(1ns);
  EXPECT_FALSE(events.run_turn(false));
  EXPECT_THAT(log, ElementsAre("due"));
}

TEST_F(timers, count_from_the_call_even_late_in_a_long_callback) {
  events.set_immediate([&] {
    time.advance(100ms);
    events.set_timeout(50ms, [] {});
  });
  events.run();
  EXPECT_EQ(time.now() - start, 150ms);
}

TEST_F(timers, accept_negative_and_endless_delays) {
  events.set_timeout(-1h, note("overdue"));
  const timer never = events.set_timeout(duration::max(), note("never"));
  time.advance(1000h);
  events.run_turn(false);
  EXPECT_THAT(log, ElementsAre("overdue"));
  EXPECT_TRUE(never.active());
}

TEST_F(timers, refuse_an_empty_callback) {
  EXPECT_THROW(events.set_timeout(1ms, {}), std::invalid_argument);
}

TEST_F(timers, an_old_id_does_not_touch_the_timer_that_took_its_place) {
  const timer old = events.set_timeout(1ms, [] {});
  events.run();
  const timer fresh = events.set_timeout(1ms, note("fresh"));
  EXPECT_FALSE(old.active());
  EXPECT_FALSE(old.cancel());
  old.unref();
  EXPECT_TRUE(fresh.active());
  events.run();
  EXPECT_THAT(log, ElementsAre("fresh"));
  EXPECT_FALSE(timer{}.cancel());
}

TEST_F(timers, cancelling_releases_the_captures_at_once) {
  const auto token = std::make_shared<int>();
  EXPECT_TRUE(events.set_timeout(1h, [token] {}).cancel());
  EXPECT_TRUE(events.set_immediate([token] {}).cancel());
  EXPECT_EQ(token.use_count(), 1);
  events.run();
  EXPECT_THAT(seen.turns, IsEmpty());
}

TEST_F(timers, an_immediates_id_holds_while_the_queue_grows_and_wraps) {
  const timer old = events.set_immediate([] {});
  events.run();
  const timer doomed = events.set_immediate(note("doomed"));
  for (int i = 0; i < 100; ++i) events.set_immediate(note("kept"));
  EXPECT_FALSE(old.cancel());
  EXPECT_TRUE(doomed.cancel());
  EXPECT_FALSE(doomed.active());
  events.run();
  EXPECT_EQ(log, std::vector<std::string>(100, "kept"));

  events.set_immediate(note("unreferenced")).unref();
  events.run();
  EXPECT_EQ(log.size(), 100);
}

TEST_F(timers, an_interval_does_not_catch_up) {
  std::vector<double> fired;
  timer beat;
  beat = events.set_interval(10ms, [&] {
    fired.push_back(in_ms(time.now() - start));
    if (fired.size() == 1) time.advance(35ms);
    if (fired.size() == 4) beat.cancel();
  });
  events.run();
  EXPECT_THAT(fired, ElementsAre(10, 45, 55, 65));
}

TEST_F(timers, an_interval_of_zero_fires_once_a_turn) {
  events.set_interval(0ms, note("beat"));
  events.run_turn(false);
  events.run_turn(false);
  EXPECT_EQ(log.size(), 2);
}

TEST_F(timers, unreferenced_ones_fire_only_while_something_else_is_alive) {
  events.set_timeout(5ms, note("carried")).unref();
  events.set_timeout(50ms, note("abandoned")).unref();
  const timer anchor = events.set_timeout(10ms, note("anchor"));
  anchor.unref();
  anchor.unref();
  anchor.ref();
  events.run();
  EXPECT_THAT(log, ElementsAre("carried", "anchor"));
}

TEST_F(timers, agree_with_a_sorted_model_under_random_cancellation) {
  std::mt19937 random{7};
  std::map<std::pair<unsigned, int>, timer> model;
  std::vector<int> fired;
  for (int i = 0; i < 3000; ++i) {
    const auto delay = static_cast<unsigned>(random() % 500);
    model[{delay, i}] = events.set_timeout(delay * 1ms, [&fired, i] { fired.push_back(i); });
    const auto victim = model.lower_bound({random() % 1500, 0});
    if (victim == model.end()) continue;
    EXPECT_TRUE(victim->second.cancel());
    model.erase(victim);
  }
  events.run();
  std::vector<int> expected;
  expected.reserve(model.size());
  for (const auto& [key, id] : model) expected.push_back(key.second);
  EXPECT_GT(expected.size(), 1000);
  EXPECT_EQ(fired, expected);
}

TEST(timer_lifetime, an_id_is_safe_after_its_loop_is_gone) {
  asio::io_context context;
  const auto token = std::make_shared<int>();
  timer survivor;
  {
    loop events{context};
    survivor = events.set_interval(1h, [token] {});
  }
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_FALSE(survivor.cancel());
}

}  // namespace
}  // namespace loopserve::testing
