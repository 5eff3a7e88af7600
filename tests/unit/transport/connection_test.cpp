#include <unistd.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <random>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "server/transport/server.hpp"
#include "tests/unit/transport/fakes.hpp"

namespace loopserve::transport {
namespace {

using namespace std::chrono_literals;

class http1 : public ::testing::Test {
 public:
  http1() { port.adopt(std::make_unique<wire_stream>(client), {}); }

  static std::string get(const std::string& target) {
    return "GET " + target + " HTTP/1.1\r\nHost: h\r\n\r\n";
  }

  void turn(int count = 3) {
    for (; count > 0; --count) {
      client.signal();
      events.run_turn(false);
    }
  }

  void send(std::string_view bytes, int turns = 3) {
    client.input += bytes;
    client.input_edge = true;
    turn(turns);
  }

  void pass(duration span) {
    time.advance(span);
    turn();
  }

  bool is_open() const { return client.listener != nullptr; }

  std::uint64_t aborted(http::abort_reason reason) const {
    return port.figures().aborted[static_cast<std::size_t>(reason)].value();
  }

  /// The size of each body received, after checking its bytes.
  std::vector<std::size_t> bodies() const { return bodies_of(client); }

  static std::vector<std::size_t> bodies_of(const wire& ends) {
    std::vector<std::size_t> sizes;
    for (std::string_view rest = ends.output; !rest.empty();) {
      EXPECT_TRUE(rest.starts_with("HTTP/1.1 200 OK\r\n")) << rest.substr(0, 40);
      const auto size = std::stoul(std::string{rest.substr(rest.find("Length: ") + 8, 9)});
      rest.remove_prefix(rest.find("\r\n\r\n") + 4);
      EXPECT_EQ(rest.substr(0, size), std::string(size, static_cast<char>('a' + size % 26)));
      rest.remove_prefix(std::min(size, rest.size()));
      sizes.push_back(size);
    }
    return sizes;
  }

  wire client;
  std::deque<wire> others;
  manual_time time;
  boost::asio::io_context context;
  loop events{context, {.time = &time}};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  letters handler;
  server port{events, handler, log, {}};
};

TEST_F(http1, answers_a_turns_requests_in_one_write) {
  send(get("/1") + get("/9000") + "\r\n" + get("/3"));
  EXPECT_EQ(bodies(), (std::vector<std::size_t>{1, 9000, 3}));
  EXPECT_EQ(client.writes, 1);
}

TEST_F(http1, answers_each_request_once_however_reads_and_writes_are_cut) {
  std::mt19937 random{4};
  std::vector<std::size_t> expected;
  std::string unsent;
  for (int count = 0; count < 1500; ++count) {
    expected.push_back(random() % (random() % 8 == 0 ? 20'000 : 100));
    const std::string padding(random() % 50 == 0 ? 8000 : 0, 'x');
    unsent +=
        get("/" + std::to_string(expected.back()) + padding + (count % 9 == 0 ? "?late" : ""));
  }
  client.room = 0;
  for (int round = 0; round < 100'000 && is_open(); ++round) {
    const std::size_t size = std::min(unsent.size(), random() % (round % 50 == 0 ? 30'000 : 40));
    if (client.room == 0) client.room = random() % (round % 7 == 0 ? 50'000 : 300);
    if (random() % 3 == 0) handler.release();
    client.input_ended = size == unsent.size();
    send(unsent.substr(0, size), 1);
    unsent.erase(0, size);
  }
  EXPECT_FALSE(is_open());
  EXPECT_EQ(bodies(), expected);
  EXPECT_EQ(port.figures().requests[0][0].value(), expected.size());
  EXPECT_EQ(port.figures().sent_bytes.value(), client.output.size());
}

TEST_F(http1, gives_each_of_many_connections_in_one_turn_its_own_replies) {
  std::mt19937 random{9};
  std::vector<std::vector<std::size_t>> expected(150);
  std::size_t requests = 0;
  for (std::vector<std::size_t>& sizes : expected) {
    wire& each = others.emplace_back();
    port.adopt(std::make_unique<wire_stream>(each), {});
    for (std::size_t left = random() % 10 == 0 ? 100 : 1 + random() % 2; left != 0; --left) {
      sizes.push_back(random() % (random() % 30 == 0 ? 150'000 : 5000));
      each.input += get("/" + std::to_string(sizes.back()));
    }
    requests += sizes.size();
    each.input_edge = each.input_ended = true;
  }
  const auto is_open = [](const wire& each) { return each.listener != nullptr; };
  for (int round = 0; round < 1000 && std::ranges::any_of(others, is_open); ++round) {
    for (wire& each : others) {
      each.room = random() % (random() % 4 == 0 ? 3000 : 400'000);
      each.signal();
    }
    events.run_turn(false);
  }
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(bodies_of(others[i]), expected[i]) << i;
  EXPECT_EQ(port.figures().requests[0][0].value(), requests);
}

TEST_F(http1, gives_a_head_one_deadline_however_it_trickles) {
  send(get("/1") + "GET /");
  client.output.clear();
  for (int second = 0; second < 9; ++second) {
    pass(1s);
    send("a");
  }
  EXPECT_EQ(client.output, "");
  pass(1100ms);
  EXPECT_TRUE(client.output.starts_with("HTTP/1.1 408 ")) << client.output;
  EXPECT_TRUE(client.output_ended);
  pass(3s);
  EXPECT_FALSE(is_open());
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"head_timeout", 1}}));
}

TEST_F(http1, closes_after_the_idle_timeout_counted_from_the_last_request) {
  send(get("/1"));
  pass(70s);
  send(get("/1"));
  pass(74s);
  EXPECT_TRUE(is_open());
  pass(2s);
  EXPECT_FALSE(is_open());
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"idle_timeout", 1}}));
}

TEST_F(http1, does_not_blame_the_client_for_a_stalled_loop) {
  client.input = get("/5");
  pass(30s);
  EXPECT_EQ(bodies(), std::vector<std::size_t>{5});
}

TEST_F(http1, cuts_a_download_only_when_it_stops_moving) {
  client.room = 100;
  client.backlog = 100;
  send(get("/5000"));
  for (int minute = 0; minute < 5; ++minute) {
    --client.backlog;
    pass(61s);
  }
  EXPECT_TRUE(is_open());
  pass(61s);
  EXPECT_FALSE(is_open());
  EXPECT_EQ(aborted(http::abort_reason::timeout), 1U);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"send_timeout", 1}}));
}

TEST_F(http1, still_answers_a_client_that_has_only_ended_its_input) {
  client.input_ended = true;
  send(get("/7?late"));
  pass(1h);
  handler.release();
  turn();
  EXPECT_EQ(bodies(), std::vector<std::size_t>{7});
  EXPECT_FALSE(is_open());
}

TEST_F(http1, cancels_the_work_of_a_client_that_has_left) {
  client.input_ended = true;
  send(get("/7?late"));
  ASSERT_NE(handler.waiting, nullptr);
  client.reset = true;
  send("");
  EXPECT_EQ(handler.waiting, nullptr);
  EXPECT_EQ(aborted(http::abort_reason::client), 1U);
}

TEST_F(http1, never_takes_a_body_for_a_request) {
  send("GET /1 HTTP/1.1\r\nHost: h\r\nContent-Length: 28\r\n\r\n" + get("/2"));
  send(get("/3"));
  EXPECT_EQ(bodies(), std::vector<std::size_t>{1});
  EXPECT_TRUE(client.output_ended);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"request_body", 1}}));
}

TEST_F(http1, finishes_its_request_when_draining_and_then_lets_the_loop_end) {
  send(get("/4?late"));
  port.drain();
  handler.release();
  turn();
  EXPECT_NE(client.output.find("Connection: close\r\n"), std::string::npos);
  client.input_ended = true;
  send("");
  EXPECT_FALSE(events.run_turn(false));
}

}  // namespace
}  // namespace loopserve::transport
