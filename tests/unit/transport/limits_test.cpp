#include <sys/eventfd.h>
#include <unistd.h>

#include <deque>
#include <optional>
#include <random>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "server/transport/server.hpp"
#include "tests/unit/transport/fakes.hpp"

namespace loopserve::transport {
namespace {

using namespace std::chrono_literals;

class limits : public ::testing::Test {
 public:
  void open(const server_limits& chosen) {
    port.emplace(events, handler, log, server_options{.limits = chosen});
  }

  wire& connect(const wire& initial = {}) {
    wire& client = clients.emplace_back(initial);
    port->adopt(std::make_unique<wire_stream>(client), {});
    return client;
  }

  static void queue(wire& client, const std::string& target) {
    client.input += "GET " + target + " HTTP/1.1\r\nHost: h\r\n\r\n";
    client.input_edge = true;
  }

  /// Returns the status, or nothing if no response has begun.
  std::string ask(wire& client, const std::string& target) {
    client.output.clear();
    queue(client, target);
    turn();
    return client.output.empty() ? "" : client.output.substr(9, 3);
  }

  wire& idle_client() {
    wire& client = connect();
    EXPECT_EQ(ask(client, "/1"), "200");
    return client;
  }

  wire& stalled_reader(std::size_t size) {
    wire& client = connect({.room = 200});
    EXPECT_EQ(ask(client, "/" + std::to_string(size)), "200");
    return client;
  }

  void turn(int count = 3) {
    for (; count > 0; --count) {
      for (wire& each : clients) each.signal();
      events.run_turn(false);
    }
  }

  void pass(duration span) {
    time.advance(span);
    turn();
  }

  static bool is_open(const wire& client) { return client.listener != nullptr; }
  std::int64_t held() const { return port->figures().client_memory.value(); }

  std::deque<wire> clients;
  manual_time time;
  boost::asio::io_context context;
  loop events{context, {.time = &time}};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  letters handler;
  std::optional<server> port;
};

TEST_F(limits, close_the_connection_that_has_been_idle_longest) {
  open({.connections = 3});
  wire& first = idle_client();
  const wire& second = idle_client();
  const wire& third = idle_client();
  ask(first, "/1");

  idle_client();
  EXPECT_TRUE(is_open(first));
  EXPECT_FALSE(is_open(second));
  EXPECT_TRUE(is_open(third));
  EXPECT_EQ(port->figures().for_connections.idle.value(), 1);
}

TEST_F(limits, spare_an_idle_connection_whose_request_has_just_come) {
  open({.connections = 2});
  wire& first = idle_client();
  const wire& second = idle_client();
  first.output.clear();
  queue(first, "/1");

  idle_client();
  EXPECT_TRUE(first.output.starts_with("HTTP/1.1 200"));
  EXPECT_FALSE(is_open(second));
}

TEST_F(limits, are_not_put_off_by_a_head_that_trickles) {
  open({.connections = 2});
  wire& trickler = connect({.input = "GET /", .input_edge = true});
  pass(1s);
  const wire& idle = idle_client();
  trickler.input = "1";
  trickler.input_edge = true;
  pass(1s);

  idle_client();
  EXPECT_FALSE(is_open(trickler));
  EXPECT_TRUE(is_open(idle));
}

TEST_F(limits, answer_a_new_connection_that_must_make_way_before_it_has_spoken) {
  open({.connections = 1});
  wire& silent = connect();
  idle_client();
  EXPECT_EQ(ask(silent, "/1"), "503");
  EXPECT_NE(silent.output.find("Retry-After"), std::string::npos);
  EXPECT_TRUE(silent.output_ended);
}

TEST_F(limits, refuse_a_newcomer_rather_than_cut_a_download_that_moves) {
  open({.connections = 1});
  wire& reader = stalled_reader(100'000);
  for (int round = 0; round < 5; ++round) {
    reader.room = 10;
    pass(1s);
    pass(30s);
    EXPECT_EQ(ask(connect(), "/1"), "503");
  }
  EXPECT_TRUE(is_open(reader));
  EXPECT_EQ(limits_reached(port->figures())["connections"], 5);
}

TEST_F(limits, cut_a_download_that_has_never_moved) {
  open({.connections = 1});
  const wire& reader = stalled_reader(100'000);
  pass(4s);
  EXPECT_EQ(ask(connect(), "/1"), "503");
  pass(1s);
  idle_client();
  EXPECT_FALSE(is_open(reader));
  EXPECT_TRUE(reader.abandoned);
}

TEST_F(limits, take_a_response_that_is_still_in_the_kernel_for_a_download) {
  open({.connections = 1});
  wire& reader = idle_client();
  reader.backlog = 100'000;
  EXPECT_EQ(ask(connect(), "/1"), "503");
  EXPECT_TRUE(is_open(reader));
}

TEST_F(limits, keep_only_so_many_connections_to_turn_away) {
  open({.connections = 1, .turned_away = 4});
  stalled_reader(100'000);
  for (int count = 0; count < 20; ++count) connect();
  EXPECT_EQ(std::ranges::count_if(clients, is_open), 5);
}

TEST_F(limits, count_a_closed_connections_backlog_until_it_is_taken_or_given_up) {
  open({});
  wire& reader =
      connect({.input = "GET /90000 HTTP/1.0\r\n\r\n", .backlog = 90'000, .input_edge = true});
  turn();
  EXPECT_TRUE(reader.output_ended);
  for (int round = 0; round < 4; ++round) {
    reader.backlog -= 1;
    pass(50s);
  }
  EXPECT_GT(held(), 89'000);
  pass(61s);
  EXPECT_TRUE(reader.abandoned);
  EXPECT_EQ(held(), 0);
  EXPECT_EQ(limits_reached(port->figures()), (limit_counts{{"send_timeout", 1}}));
}

TEST_F(limits, count_a_trickling_head_by_its_size) {
  open({});
  wire& client = connect();
  const std::int64_t before = held();
  client.input = "GET /12345";
  client.input_edge = true;
  turn();
  EXPECT_EQ(held() - before, 10);
}

TEST_F(limits, forget_what_was_written_once_the_kernel_has_let_go_of_it) {
  open({});
  wire& client = connect();
  const std::int64_t before = held();
  ask(client, "/50000");
  EXPECT_GT(held(), before + 50'000);
  pass(1s);
  EXPECT_EQ(held(), before);
}

TEST_F(limits, give_a_socket_only_what_it_can_send_once_memory_is_tight) {
  open({.memory = 1'000'000});
  wire& roomy = connect({.window = 5'000});
  ask(roomy, "/60000");
  EXPECT_EQ(roomy.writes, 1);

  stalled_reader(500'000);
  roomy.writes = 0;
  ask(roomy, "/60000");
  turn(20);
  EXPECT_EQ(roomy.writes, 12);
  EXPECT_GT(roomy.output.size(), 60'000);
}

TEST_F(limits, refuse_larger_responses_while_memory_is_full_and_still_send_small_ones) {
  open({.memory = 1'000'000});
  wire& client = idle_client();
  stalled_reader(902'000);
  client.memory = 70'000;
  client.room = 0;
  ask(client, "/1");
  queue(client, "/50000");
  queue(client, "/2");
  client.room = 100'000;
  client.output.clear();
  turn(10);
  EXPECT_EQ(limits_reached(port->figures())["memory"], 1);
  EXPECT_NE(client.output.find("503"), std::string::npos);
  EXPECT_TRUE(client.output.ends_with("\r\n\r\ncc"));
}

TEST_F(limits, never_let_memory_pass_its_bound) {
  constexpr std::int64_t bound = 1'000'000;
  open({.memory = bound});
  std::mt19937 random{8};
  for (int round = 0; round < 300; ++round) {
    wire& client = connect({.room = random() % 3 * 50'000});
    if (random() % 4 == 0) {
      client.input = "GET / HTTP/1.1\r\nX: " + std::string(random() % 30'000, 'x');
      client.input_edge = true;
    } else if (random() % 2 == 0) {
      queue(client, "/" + std::to_string(random() % 300'000));
    }
    pass(10ms);
    ASSERT_LE(held(), bound);
  }
  EXPECT_GT(held(), bound / 2);
  port->abort_all();
  turn();
  EXPECT_EQ(held(), 0);
}

TEST_F(limits, cut_the_connection_whose_body_takes_most) {
  open({.memory = 1'000'000});
  const wire& heavy = stalled_reader(900'000);
  const wire& light = connect({.memory = 200'000});
  EXPECT_FALSE(is_open(heavy));
  EXPECT_TRUE(is_open(light));
}

/// A descriptor that is always ready, so that the loop never runs out of events.
class endless_events final : private readiness_listener {
 public:
  explicit endless_events(loop& events) : watch_{events, source_.get(), *this} { on_writable(); }

 private:
  void on_readable() override {}
  void on_writable() override { watch_.await_output(); }

  unique_fd source_{::eventfd(0, EFD_CLOEXEC)};
  readiness watch_;
};

class overload : public limits {
 public:
  overload() {
    open({.overload_delay = 250ms});
    port->adopt(std::make_unique<wire_stream>(client), {});
    turn();
  }

  /// The statuses of large requests that come 100 ms apart, each having waited for so long.
  std::string statuses(int count, duration waited) {
    std::string all;
    client.input_age = waited;
    for (; count > 0; --count) {
      events.set_immediate([this] { time.advance(100ms); });
      turn(1);
      all += ask(client, "/200000").front();
    }
    return all;
  }

  wire& client = clients.emplace_back();
};

TEST_F(overload, sheds_late_large_responses_once_the_delay_stands) {
  const endless_events busy{events};
  EXPECT_EQ(statuses(5, 10ms), "22222");
  EXPECT_EQ(statuses(8, 300ms), "22222555");
  EXPECT_NE(client.output.find("Retry-After"), std::string::npos);
  EXPECT_EQ(ask(client, "/1000"), "200");
  EXPECT_EQ(statuses(2, 10ms), "22");
  EXPECT_EQ(limits_reached(port->figures())["overload"], 3);
}

TEST_F(overload, is_not_seen_in_old_requests_while_the_loop_has_time_to_rest) {
  EXPECT_EQ(statuses(10, 5s), "2222222222");
}

TEST_F(limits, give_a_greedy_connection_no_more_than_its_share_of_a_turn) {
  open({});
  wire& greedy = connect();
  wire& modest = connect();
  for (int count = 0; count < 1000; ++count) queue(greedy, "/1");
  queue(modest, "/1");
  turn(1);
  EXPECT_FALSE(modest.output.empty());
  EXPECT_EQ(greedy.output.size(), reply_batch::most_replies * modest.output.size());
  EXPECT_EQ(limits_reached(port->figures())["pipelined_requests"], 1);
}

}  // namespace
}  // namespace loopserve::transport
