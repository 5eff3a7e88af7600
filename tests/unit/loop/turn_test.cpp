#include <map>
#include <stdexcept>

#include <boost/asio/post.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

using turn = manual_time_test;

TEST_F(turn, runs_the_phases_in_order_and_books_each_callback_where_it_ran) {
  events.defer_close([] {});
  events.set_immediate([] {});
  asio::post(context, [] {});
  events.pool().submit(thread_pool::other_queue, "stat", make_job());
  ASSERT_TRUE(soon([&] { return events.status()->pool.queues[1].finished.get() == 1; }));
  events.set_timeout(0ms, [] {});
  events.next_tick([] {});
  events.run();
  EXPECT_THAT(seen.where_ran(), ElementsAre("timers:tick", "timers:timeout", "pending:stat",
                                            "poll:asio", "check:immediate", "close:close"));
  EXPECT_EQ(seen.turns.size(), 1);
}

TEST_F(turn, reports_the_time_and_the_depth_of_each_phase) {
  for (int i = 0; i < 7; ++i) events.set_timeout(0ms, [&] { time.advance(1ms); });
  events.set_timeout(1h, [] {}).unref();
  for (int i = 0; i < 3; ++i) events.set_immediate([&] { time.advance(10ms); });
  events.set_immediate([] {}).cancel();
  events.run();
  const turn_record& only = seen.turns.at(0);
  EXPECT_EQ(only.spent[phase::timers], 7ms);
  EXPECT_EQ(only.spent[phase::check], 30ms);
  EXPECT_EQ(only.spent[phase::close], 0ms);
  EXPECT_EQ(only.depth[phase::timers], 7);
  EXPECT_EQ(only.depth[phase::check], 3);
  EXPECT_EQ(seen.callbacks.back().begin - seen.callbacks.back().ready, 27ms);
}

TEST_F(turn, the_totals_include_the_phase_in_progress_and_nothing_outside_run) {
  const auto status = events.status();
  time.advance(1h);
  events.set_immediate([&] {
    time.advance(3s);
    EXPECT_EQ(status->time_in.read(phase::check, time.now()), 3s);
    EXPECT_EQ(status->time_in.read(phase::timers, time.now()), 0s);
  });
  events.run();
  time.advance(1h);
  EXPECT_EQ(status->time_in.read(phase::check, time.now()), 3s);
}

TEST_F(turn, a_name_and_a_subject_last_for_one_callback) {
  std::array<char, published_text::capacity> buffer{};
  const auto subject = [&] { return std::string{events.status()->subject.get(buffer)}; };
  asio::post(context, [&] {
    events.name_handler("http.read");
    events.set_subject("/index.html");
    EXPECT_EQ(subject(), "/index.html");
  });
  asio::post(context, [&] { EXPECT_EQ(subject(), ""); });
  events.set_immediate(named("flush", [] {}));
  events.run();
  EXPECT_THAT(seen.where_ran(), ElementsAre("poll:http.read", "poll:asio", "check:flush"));
}

TEST_F(turn, no_chain_of_callbacks_starves_the_other_phases) {
  const std::function<void()> post = [&] { asio::post(context, post); };
  const std::function<void()> immediate = [&] { events.set_immediate(immediate); };
  const std::function<void()> timeout = [&] { events.set_timeout(0ms, timeout); };
  const std::function<void()> close = [&] { events.defer_close(close); };
  for (const auto& chain : {post, immediate, timeout, close}) chain();
  events.run_turn(true);
  EXPECT_EQ(seen.callbacks.size(), loop_options{}.poll_handler_limit + 3);

  rig other{{.nested_tick_limit = 5}};
  const std::function<void()> endless = [&] { other.events.next_tick(endless); };
  endless();
  other.events.set_immediate([&] { other.events.stop(); });
  other.events.run();
  EXPECT_THAT(other.seen.where_ran(), Contains("check:immediate"));
}

TEST_F(turn, slow_asio_handlers_yield_to_the_other_phases) {
  for (int i = 0; i < 5; ++i) asio::post(context, [&] { time.advance(6ms); });
  events.set_immediate([] {});
  events.run();
  EXPECT_THAT(seen.where_ran(), ElementsAre("poll:asio", "poll:asio", "check:immediate",
                                            "poll:asio", "poll:asio", "poll:asio"));
}

TEST_F(turn, a_throwing_callback_leaves_run_and_loses_nothing_else) {
  const auto fail = [] { throw std::runtime_error{"failed"}; };
  events.next_tick(fail);
  events.next_tick(note("tick"));
  events.set_timeout(0ms, fail);
  events.set_timeout(0ms, note("timeout"));
  asio::post(context, fail);
  asio::post(context, note("asio"));
  events.set_immediate(fail);
  events.set_immediate(note("immediate"));
  events.defer_close(fail);
  events.defer_close(note("close"));
  for (int i = 0; i < 5; ++i) EXPECT_THROW(events.run(), std::runtime_error);
  events.run();
  EXPECT_THAT(log, ElementsAre("tick", "timeout", "asio", "immediate", "close"));
  EXPECT_EQ(seen.callbacks.size(), 10);
}

TEST_F(turn, an_interval_that_throws_goes_on) {
  events.set_interval(1ms, [] { throw std::runtime_error{"failed"}; });
  EXPECT_THROW(events.run(), std::runtime_error);
  EXPECT_THROW(events.run(), std::runtime_error);
}

TEST_F(turn, stop_finishes_the_turn_and_run_can_go_on) {
  events.set_timeout(1ms, [&] {
    events.stop();
    events.set_immediate(note("same turn"));
  });
  events.set_timeout(1h, note("later"));
  events.run();
  EXPECT_THAT(log, ElementsAre("same turn"));
  events.run();
  EXPECT_THAT(log, ElementsAre("same turn", "later"));
}

TEST_F(turn, stop_before_run_is_not_lost) {
  events.set_immediate(note("ran"));
  events.stop();
  events.run();
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(turn, a_second_runner_is_refused) {
  EXPECT_FALSE(events.on_loop_thread());
  events.set_immediate([&] {
    EXPECT_TRUE(events.on_loop_thread());
    EXPECT_THROW(events.run(), std::logic_error);
    std::thread{[&] {
      EXPECT_FALSE(events.on_loop_thread());
      EXPECT_THROW(events.run(), std::logic_error);
    }}.join();
  });
  events.set_immediate(note("unharmed"));
  events.run();
  EXPECT_THAT(log, ElementsAre("unharmed"));
  EXPECT_THROW(loop{context}, std::logic_error);
}

TEST_F(turn, says_what_keeps_the_loop_alive) {
  events.set_timeout(1h, [] {});
  events.set_timeout(1h, [] {}).unref();
  events.defer_close([] {});
  EXPECT_FALSE(events.kept_alive_by().asio_work);
  asio::post(context, [] {});
  const keep_alive alive = events.kept_alive_by();
  EXPECT_EQ(alive.timers, 1);
  EXPECT_EQ(alive.closes, 1);
  EXPECT_EQ(alive.jobs, 0);
  EXPECT_TRUE(alive.asio_work);
}

TEST(quick_immediates, are_all_counted_and_a_slow_one_keeps_its_own_name_and_time) {
  rig real;
  real.seen.callbacks.reserve(2000);
  for (int i = 0; i < 1000; ++i) {
    real.events.set_immediate(named("quick", [] {}));
    if (i != 500) continue;
    real.events.set_immediate(named("quick", [&] {
      real.events.name_handler("slow");
      spin_for(2ms);
    }));
  }
  real.events.run();
  std::map<std::string_view, std::uint32_t> calls;
  time_point booked_until = real.seen.callbacks.front().begin;
  for (const callback_record& each : real.seen.callbacks) {
    calls[each.handler.view()] += each.count;
    EXPECT_EQ(std::exchange(booked_until, each.end), each.begin);
    if (each.handler.view() == "slow") {
      EXPECT_GE(in_ms(each.end - each.begin), 1.99);
    }
  }
  EXPECT_THAT(calls, ElementsAre(std::pair{"quick", 1000}, std::pair{"slow", 1}));
}

TEST(loop_lifetime, captures_may_use_the_loop_while_it_is_destroyed) {
  const auto token = std::make_shared<int>();
  asio::io_context context;
  {
    loop events{context};
    const auto on_release = [&events, token](void*) { events.set_immediate([token] {}); };
    events.defer_close([guard = std::shared_ptr<void>{nullptr, on_release}] {});
  }
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace loopserve::testing
