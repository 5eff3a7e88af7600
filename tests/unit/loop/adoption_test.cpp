#include <boost/asio/bind_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include "tests/unit/loop/epoll_counter.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

using adoption = real_time_test;
using local_socket = asio::local::stream_protocol::socket;

struct socket_pair {
  explicit socket_pair(asio::io_context& context) : near{context}, far{context} {
    asio::local::connect_pair(near, far);
  }

  void read_then(std::function<void()> then) {
    near.async_read_some(asio::buffer(byte), [then = std::move(then)](auto...) { then(); });
  }
  void send() { far.write_some(asio::buffer("x", 1)); }

  local_socket near;
  local_socket far;
  std::array<char, 1> byte{};
};

// Any wake-up that goes missing makes a test hang instead of being rescued by the next probe.
const loop_options sleeps_soundly{.max_sleep = 1h};

bool falls_asleep(const loop& events) {
  return soon([status = events.status()] {
    const time_point due = status->busy_since.get();
    return due > clock::now() + 1min && due != time_point::max();
  });
}

TEST_F(adoption, run_returns_at_once_when_nothing_is_alive) {
  events.run();
  EXPECT_THAT(seen.turns, IsEmpty());
  EXPECT_FALSE(context.stopped());
}

TEST_F(adoption, asio_timers_and_strands_keep_the_loop_alive_and_run_in_poll) {
  const auto strand = asio::make_strand(context);
  asio::steady_timer wait{context, 5ms};
  wait.async_wait(asio::bind_executor(strand, [&](boost::system::error_code) {
    EXPECT_TRUE(strand.running_in_this_thread());
    events.name_handler("expired");
  }));
  events.run();
  EXPECT_THAT(seen.where_ran(), Contains("poll:expired"));
}

TEST_F(adoption, a_handler_that_sleeps_straight_after_a_wait_counts_as_poll) {
  asio::steady_timer wait{context, 30ms};
  wait.async_wait([](boost::system::error_code) { std::this_thread::sleep_for(200ms); });
  const time_point began = clock::now();
  events.run();
  const duration wall = clock::now() - began;
  const auto time_in = [&](phase which) { return events.status()->time_in.read(which, {}); };
  EXPECT_GE(in_ms(time_in(phase::poll)), 199.9);
  EXPECT_LE(in_ms(time_in(phase::idle)), in_ms(wall) - 199.9);
}

TEST(adoption_turn, waits_once_and_runs_the_whole_batch) {
  rig unhurried{{.poll_time_limit = 1h}};
  std::vector<std::unique_ptr<socket_pair>> pairs(100);
  int reads = 0;
  for (auto& pair : pairs) {
    pair = std::make_unique<socket_pair>(unhurried.context);
    pair->read_then([&] { asio::post(unhurried.context, [&] { ++reads; }); });
  }
  unhurried.events.run_turn(false);
  for (const auto& pair : pairs) pair->send();

  const int before = real_epoll_waits();
  unhurried.events.run_turn(true);
  EXPECT_EQ(real_epoll_waits() - before, 1);
  EXPECT_EQ(reads, 100);
  EXPECT_EQ(unhurried.seen.turns.back().depth[phase::poll], 100);
}

TEST_F(adoption, a_socket_is_served_while_handlers_keep_posting) {
  socket_pair pair{context};
  bool served = false;
  pair.read_then([&] { served = true; });
  const std::function<void()> again = [&] {
    if (!served) asio::post(context, again);
  };
  again();
  events.set_immediate([&] { pair.send(); });
  events.run();
  EXPECT_TRUE(served);
}

TEST_F(adoption, a_chain_of_immediates_lets_in_posts_every_turn_and_sockets_soon) {
  events.remove_observer(seen);
  socket_pair pair{context};
  bool served = false;
  pair.read_then([&] { served = true; });
  int turns = 0;
  int posts_run = 0;
  const std::function<void()> again = [&] {
    EXPECT_EQ(posts_run, turns);
    if (++turns == 100) pair.send();
    asio::post(context, [&] { ++posts_run; });
    if (!served && turns < 1000) events.set_immediate(again);
  };
  events.set_immediate(again);
  events.run();
  EXPECT_LT(turns, 150);
}

TEST_F(adoption, a_handler_may_run_another_context) {
  asio::post(context, [&] {
    asio::io_context inner;
    asio::steady_timer wait{inner, 2ms};
    wait.async_wait([&](boost::system::error_code) { log.emplace_back("inner"); });
    inner.run();
  });
  events.set_timeout(10ms, note("outer"));
  events.run();
  EXPECT_THAT(log, ElementsAre("inner", "outer"));
}

TEST_F(adoption, stopping_the_context_ends_run_until_it_is_restarted) {
  events.set_immediate([&] { context.stop(); });
  const timer keeper = events.set_timeout(1h, [] {});
  events.run();
  EXPECT_TRUE(context.stopped());
  asio::post(context, note("after"));
  events.run();
  EXPECT_THAT(log, IsEmpty());

  keeper.cancel();
  context.restart();
  events.run();
  EXPECT_THAT(log, ElementsAre("after"));
}

TEST(adoption_by_hint, a_post_from_another_thread_wakes_the_loop) {
  for (const int hint :
       {1, 4, int{BOOST_ASIO_CONCURRENCY_HINT_SAFE}, int{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO}}) {
    asio::io_context context{hint};
    loop events{context, sleeps_soundly};
    auto guard = asio::make_work_guard(context);
    bool on_loop = false;
    std::thread runner{[&] { events.run(); }};
    EXPECT_TRUE(falls_asleep(events));
    asio::post(context, [&] {
      on_loop = events.on_loop_thread();
      guard.reset();
    });
    runner.join();
    EXPECT_TRUE(on_loop) << "hint " << hint;
  }
}

TEST(adoption_stop, either_kind_from_another_thread_wakes_the_loop) {
  for (const bool through_context : {false, true}) {
    rig asleep{sleeps_soundly};
    const auto guard = asio::make_work_guard(asleep.context);
    std::thread runner{[&] { asleep.events.run(); }};
    EXPECT_TRUE(falls_asleep(asleep.events));
    through_context ? asleep.context.stop() : asleep.events.stop();
    runner.join();
    EXPECT_EQ(asleep.context.stopped(), through_context);
  }
}

// With nothing else to keep it alive, the loop asks about Asio's work in every turn.
TEST(adoption_stop, a_stop_from_another_thread_is_not_undone_by_a_busy_loop) {
  for (int round = 0; round < 500; ++round) {
    asio::io_context context;
    loop events{context};
    const auto guard = asio::make_work_guard(context);
    std::atomic<bool> stop_sent{false};
    int turns_since = 0;
    const timer busy = events.set_interval(0ms, [&] {
      if (stop_sent && ++turns_since == 10) events.stop();
    });
    busy.unref();
    std::thread stopper{[&] {
      std::this_thread::sleep_for(100us);
      context.stop();
      stop_sent = true;
    }};
    events.run();
    stopper.join();
    ASSERT_TRUE(context.stopped()) << "in round " << round;
  }
}

TEST(adoption_ended, the_context_works_alone_or_with_a_new_loop) {
  asio::io_context context;
  int ran = 0;
  for (int i = 0; i < 2; ++i) {
    loop events{context};
    events.set_timeout(2ms, [&] { ++ran; });
    events.run();
  }
  asio::steady_timer wait{context, 1ms};
  wait.async_wait([&](boost::system::error_code) { ++ran; });
  context.run();
  EXPECT_EQ(ran, 3);
}

TEST_F(adoption, another_thread_running_the_context_is_reported) {
  std::thread intruder{[&] { context.run(); }};
  events.set_interval(1ms, [] {});
  EXPECT_THROW(events.run(), std::logic_error);
  context.stop();
  intruder.join();
}

TEST_F(adoption, the_clock_keeps_to_the_steady_clock) {
  time_point previous;
  for (const time_point until = clock::now() + 60ms; previous < until;) {
    const time_point before = clock::now();
    const time_point reading = events.read_clock();
    ASSERT_GE(reading, std::max(previous, before - 5us));
    ASSERT_LE(reading, clock::now() + 5us);
    previous = reading;
  }
}

}  // namespace
}  // namespace loopserve::testing
