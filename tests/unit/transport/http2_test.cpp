#include <unistd.h>

#include <random>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "server/transport/http2_frame.hpp"
#include "server/transport/server.hpp"
#include "tests/support/allocation_count.hpp"
#include "tests/unit/transport/fakes.hpp"

namespace loopserve::transport::http2 {
namespace {

using namespace std::chrono_literals;
using fields = std::vector<std::pair<std::string, std::string>>;

constexpr std::uint8_t whole_request = flag::end_headers | flag::end_stream;

std::string number(std::uint32_t value) { return {number_bytes(value).data(), 4}; }

std::string raw(frame_type type, std::uint8_t flags, std::uint32_t id,
                const std::string& payload = "") {
  return number(static_cast<std::uint32_t>(payload.size())).substr(1) + static_cast<char>(type) +
         static_cast<char>(flags) + number(id) + payload;
}

std::string set(setting which, std::uint32_t value) {
  return raw(frame_type::settings, 0, 0,
             std::string{'\0', static_cast<char>(which)} + number(value));
}

/// Literals of under 127 bytes, not indexed.
std::string block(const fields& list) {
  std::string bytes;
  for (const auto& [name, value] : list) {
    bytes.append({'\0', static_cast<char>(name.size())}).append(name);
    bytes.append({static_cast<char>(value.size())}).append(value);
  }
  return bytes;
}

std::string head_of(const std::string& path) {
  return block({{":method", "GET"}, {":scheme", "http"}, {":authority", "h"}, {":path", path}});
}

std::string ask(std::uint32_t id, const std::string& path, std::uint8_t flags = whole_request) {
  return raw(frame_type::headers, flags, id, head_of(path));
}

/// Also answers `/same` without allocating, and records what it is told.
class recording_handler final : public http::handler, public http::exchange_observer {
 public:
  void begin_answers() override { ++rounds; }
  http::reply handle(const http::request& asked, waker& wake) override {
    ++handled;
    if (asked.target == "/same") return http::share(same_);
    cookie = asked[http::field::cookie];
    const bool is_number =
        asked.target.size() < 15 && asked.target.find_first_of("0123456789") == 1;
    return is_number ? sized.handle(asked, wake) : http::make_error(404, "no");
  }
  void on_exchange(const http::request& /*asked*/, const http::outcome& result) override {
    ++reported;
    last = result;
  }

  letters sized;
  std::string cookie;
  http::outcome last;
  int rounds = 0;
  int handled = 0;
  int reported = 0;

 private:
  http::response same_ = http::make_response(200, "text/plain", std::string(1000, 's'));
};

class http2_server : public ::testing::Test {
 public:
  http2_server() { reconnect(); }

  void reconnect() {
    port.abort_all();
    turn();
    client = {};
    port.adopt(std::make_unique<wire_stream>(client), {});
    send(std::string{preface} + raw(frame_type::settings, 0, 0));
  }

  void turn(int count = 3) {
    for (; count > 0; --count) {
      client.signal();
      events.run_turn(false);
    }
  }

  void send(std::string_view bytes) {
    client.input += bytes;
    client.input_edge = true;
    turn(3 + static_cast<int>(bytes.size() / 4096));
  }

  void pass(duration span) {
    time.advance(span);
    turn();
  }

  std::vector<frame> frames(frame_type type) const {
    std::vector<frame> found;
    for (std::string_view rest = client.output; rest.size() >= frame_header_size;) {
      const frame next{static_cast<frame_type>(rest[3]), static_cast<std::uint8_t>(rest[4]),
                       read_number(rest.substr(5, 4)),
                       rest.substr(frame_header_size, read_number(rest.substr(0, 3)))};
      if (next.type == type) found.push_back(next);
      rest.remove_prefix(frame_header_size + next.payload.size());
    }
    return found;
  }

  std::string body(std::uint32_t id) const {
    std::string whole;
    for (const frame& each : frames(frame_type::data))
      whole += each.stream == id ? each.payload : "";
    return whole;
  }

  std::optional<error_code> last_code(frame_type type) const {
    const std::vector<frame> found = frames(type);
    if (found.empty()) return std::nullopt;
    return error_code{
        read_number(found.back().payload.substr(type == frame_type::goaway ? 4 : 0, 4))};
  }

  manual_time time;
  boost::asio::io_context context;
  loop events{context, {.time = &time}};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  recording_handler answers;
  wire client;
  server port{events, answers, log, {.observers = {&answers}, .plain_http2 = true}};
};

TEST_F(http2_server, answers_a_turn_in_one_write_and_allocates_nothing_for_it) {
  client.output.reserve(1U << 20U);
  std::uint32_t id = 1;
  for (int round = 0; round < 5; ++round) {
    client.input += raw(frame_type::window_update, 0, 0, number(32'000));
    for (int i = 0; i < 32; ++i, id += 2) client.input += ask(id, "/same");
    const int writes = client.writes;
    const std::size_t allocations = testing::allocations();
    send("");
    EXPECT_EQ(testing::allocations() == allocations, round != 0) << round;
    EXPECT_EQ(client.writes, writes + 1);
  }
  EXPECT_EQ(answers.reported, 5 * 32);
}

TEST_F(http2_server, takes_a_request_a_byte_at_a_time_with_padding_and_continuations) {
  const std::string head = head_of("/3") + block({{"cookie", "a=1"}, {"cookie", "b=2"}});
  const std::string bytes =
      raw(frame_type::headers, flag::end_stream | flag::padded | flag::priority, 1,
          "\x02" + number(0) + "w" + head.substr(0, 7) + std::string(2, '\0')) +
      raw(frame_type::continuation, 0, 1, head.substr(7, 20)) +
      raw(frame_type::continuation, flag::end_headers, 1, head.substr(27));
  for (const char& byte : bytes) send({&byte, 1});
  EXPECT_EQ(body(1), "ddd");
  EXPECT_EQ(answers.cookie, "a=1; b=2");
}

TEST_F(http2_server, hands_over_no_request_that_was_read_after_its_turn_began) {
  client.input = ask(1, "/1");
  for (int i = 0; i < 3; ++i) client.input += raw(frame_type{0x77}, 0, 0, std::string(2700, 'x'));
  client.input += raw(frame_type::ping, 0, 0, "12345678") + ask(3, "/1");
  client.input_edge = true;
  const int rounds = answers.rounds;
  turn(1);
  EXPECT_EQ(client.input, "") << "the rest was read while the first was answered";
  EXPECT_EQ(answers.handled, 1);
  turn(1);
  EXPECT_EQ(answers.handled, 2);
  EXPECT_EQ(answers.rounds, rounds + 2);
}

TEST_F(http2_server, lets_no_stream_wait_for_another) {
  send(ask(1, "/2?late") + ask(3, "/1"));
  EXPECT_EQ(body(3), "b");
  EXPECT_EQ(body(1), "");
  answers.sized.release();
  turn();
  EXPECT_EQ(body(1), "cc");
}

TEST_F(http2_server, keeps_to_both_windows_and_shares_them_in_turn) {
  send(set(setting::initial_window_size, 10) + ask(1, "/200000") + ask(3, "/200000"));
  EXPECT_EQ(body(1).size(), 10U);
  send(set(setting::initial_window_size, 0) + raw(frame_type::window_update, 0, 1, number(15)));
  EXPECT_EQ(body(1).size(), 15U) << "a window can be negative";
  send(set(setting::initial_window_size, 1'000'000));
  EXPECT_EQ(body(1).size() + body(3).size(), 65'535U);
  for (int i = 0; i < 10; ++i) send(raw(frame_type::window_update, 0, 0, number(payload_limit)));
  EXPECT_NEAR(static_cast<double>(body(1).size()), static_cast<double>(body(3).size()), 100);
  EXPECT_EQ(port.figures().blocked_transfers.value(), 2);
}

TEST_F(http2_server, reports_a_response_once_written_and_takes_no_frame_until_then) {
  client.room = 100;
  send(ask(1, "/5000"));
  send(ask(3, "/1"));
  EXPECT_EQ(answers.handled, 1);
  EXPECT_EQ(answers.reported, 0);
  client.room = 100'000;
  turn();
  EXPECT_EQ(body(1).size(), 5000U);
  EXPECT_EQ(answers.reported, 2);
}

TEST_F(http2_server, refuses_the_stream_beyond_its_limit) {
  std::string requests = set(setting::initial_window_size, 0);
  for (std::uint32_t i = 0; i <= most_streams; ++i) requests += ask(2 * i + 1, "/1");
  send(requests);
  EXPECT_EQ(answers.handled, most_streams);
  EXPECT_EQ(last_code(frame_type::rst_stream), error_code::refused_stream);
  EXPECT_EQ(last_code(frame_type::goaway), std::nullopt);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"streams", 1}}));
}

TEST_F(http2_server, discards_a_request_body_and_stops_a_long_one) {
  const std::string piece(payload_limit, 'x');
  send(ask(1, "/1", flag::end_headers) + raw(frame_type::data, 0, 1, piece) +
       raw(frame_type::headers, whole_request, 1, block({{"trailer", "1"}})) +
       ask(3, "/2", flag::end_headers));
  EXPECT_EQ(body(1) + body(3), "bcc");
  EXPECT_EQ(frames(frame_type::window_update).size(), 2U);
  EXPECT_EQ(last_code(frame_type::rst_stream), std::nullopt);

  for (int i = 0; i < 70; ++i) send(raw(frame_type::data, 0, 3, piece));
  EXPECT_EQ(frames(frame_type::rst_stream).size(), 1U);
  EXPECT_EQ(last_code(frame_type::rst_stream), error_code::none);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"request_body", 1}}));
}

TEST_F(http2_server, explains_a_malformed_request_and_resets_only_its_stream) {
  const std::string good = head_of("/1");
  std::uint32_t id = 1;
  for (const std::string& bad :
       {good + block({{"Upper", "1"}}), good + block({{"connection", "close"}}),
        good + block({{"te", "gzip"}}), good + block({{"a", "b\r\nc: d"}}),
        good + block({{":path", "/2"}}), good + block({{":status", "200"}}),
        good + block({{"host", "other"}}), block({{"a", "b"}}) + good, head_of("/a b"),
        head_of("relative"), head_of(""), block({{":method", "GET"}, {":path", "/1"}}),
        block({{":method", "GET"}, {":scheme", "http"}, {":path", "/1"}})}) {
    client.output.clear();
    send(raw(frame_type::headers, whole_request, id, bad));
    EXPECT_TRUE(body(id).starts_with("400 Bad Request: ")) << id;
    EXPECT_EQ(last_code(frame_type::rst_stream), error_code::protocol) << id;
    id += 2;
  }
  send(raw(frame_type::headers, whole_request, id, good + block({{"host", "H"}})));
  EXPECT_EQ(answers.handled, 1);
}

TEST_F(http2_server, counts_a_head_as_it_is_when_decoded) {
  const std::string indexed = '\x40' + block({{"x", std::string(120, 'x')}}).substr(1);
  send(raw(frame_type::headers, whole_request, 1,
           head_of("/1") + indexed + std::string(5000, '\xbe')));
  EXPECT_TRUE(body(1).starts_with("431"));
}

TEST_F(http2_server, ends_a_connection_that_breaks_the_protocol) {
  using enum frame_type;
  const std::vector<std::pair<std::string, error_code>> cases{
      {ask(2, "/1"), error_code::protocol},
      {ask(5, "/1") + ask(3, "/1"), error_code::protocol},
      {raw(data, 0, 0, "x"), error_code::protocol},
      {raw(data, 0, 1, "x"), error_code::protocol},
      {raw(rst_stream, 0, 1, number(0)), error_code::protocol},
      {raw(continuation, flag::end_headers, 1), error_code::protocol},
      {ask(1, "/1", 0) + raw(ping, 0, 0, "12345678"), error_code::protocol},
      {ask(1, "/1", 0) + raw(continuation, 0, 3), error_code::protocol},
      {raw(headers, flag::padded, 1, "\x05x"), error_code::protocol},
      {raw(push_promise, 0, 1, number(2)), error_code::protocol},
      {raw(window_update, 0, 0, number(0)), error_code::protocol},
      {set(setting::enable_push, 2), error_code::protocol},
      {set(setting::max_frame_size, 100), error_code::protocol},
      {raw(ping, 0, 0, "short"), error_code::frame_size},
      {raw(settings, 0, 0, "12345"), error_code::frame_size},
      {raw(headers, flag::priority, 1, "x"), error_code::frame_size},
      {raw(data, 0, 1, std::string(payload_limit + 1, 'x')), error_code::frame_size},
      {raw(window_update, 0, 0, number(largest_value)), error_code::flow_control},
      {set(setting::initial_window_size, largest_value + 1), error_code::flow_control},
      {raw(headers, whole_request, 1, "\xff\x7f"), error_code::compression},
      {raw(headers, whole_request, 1, head_of("/1").substr(0, 5)), error_code::compression}};
  for (const auto& [bytes, code] : cases) {
    reconnect();
    send(bytes);
    EXPECT_EQ(last_code(goaway), code) << ::testing::PrintToString(bytes.substr(0, 30));
    EXPECT_TRUE(client.output_ended);
  }
  EXPECT_EQ(port.figures().http2_protocol_errors.value(), cases.size());
}

TEST_F(http2_server, ends_a_flood_of_any_kind) {
  using enum frame_type;
  const std::vector<std::function<std::string(std::uint32_t)>> floods{
      [](auto id) { return ask(id, "/1?late") + raw(rst_stream, 0, id, number(8)); },
      [](auto id) { return ask(id, "/1?late") + raw(window_update, 0, id, number(0)); },
      [](auto id) { return id == 1 ? ask(1, "/1", 0) : raw(continuation, 0, 1); },
      [](auto id) {
        return id == 1 ? ask(1, "/1", 0) : raw(continuation, 0, 1, std::string(99, 'x'));
      },
      [](auto id) { return id == 1 ? ask(1, "/1?late", flag::end_headers) : raw(data, 0, 1); },
      [](auto id) { return raw(priority, 0, id, number(0) + "w"); },
      [](auto) { return raw(ping, 0, 0, "12345678"); },
      [](auto) { return raw(settings, 0, 0); },
      [](auto) { return raw(window_update, 0, 0, number(1)); }};
  for (const auto& flood : floods) {
    reconnect();
    std::string bytes;
    for (std::uint32_t i = 0; i < 1100; ++i) bytes += flood(2 * i + 1);
    send(bytes);
    EXPECT_EQ(last_code(goaway), error_code::enhance_your_calm) << &flood - floods.data();
  }
  EXPECT_EQ(port.figures().http2_floods.value(), floods.size());
  EXPECT_EQ(port.figures().active_transfers.value(), 0);
}

TEST_F(http2_server, bears_steady_pings_and_cancellations) {
  for (std::uint32_t id = 1; id < 3000; id += 2) {
    send(raw(frame_type::ping, 0, 0, "12345678") + ask(id, "/1?late") +
         raw(frame_type::rst_stream, 0, id, number(8)));
    time.advance(50ms);
  }
  EXPECT_EQ(last_code(frame_type::goaway), std::nullopt);
  EXPECT_EQ(answers.last.status, http::client_left_status);
}

TEST_F(http2_server, allows_two_control_frames_for_each_frame_of_a_response) {
  const std::string ping = raw(frame_type::ping, 0, 0, "12345678");
  std::uint32_t id = 1;
  const auto ask_and_ping = [&](const std::string& pings) {
    for (int round = 0; round < 1100; ++round, id += 2) send(ask(id, "/1") + pings);
  };
  ask_and_ping(ping + ping + ping + ping);
  EXPECT_EQ(last_code(frame_type::goaway), std::nullopt);
  ask_and_ping(ping + ping + ping + ping + ping);
  EXPECT_EQ(last_code(frame_type::goaway), error_code::enhance_your_calm);
}

TEST_F(http2_server, is_kept_open_by_neither_pings_nor_a_trickling_head) {
  send(ask(1, "/1"));
  pass(74s);
  send(raw(frame_type::ping, 0, 0, "12345678"));
  EXPECT_NE(client.listener, nullptr);
  pass(2s);
  EXPECT_EQ(last_code(frame_type::goaway), error_code::none);
  EXPECT_EQ(client.listener, nullptr);

  reconnect();
  send(ask(1, "/1") + ask(3, "/1", 0));
  pass(9s);
  send(raw(frame_type::continuation, 0, 3, "x"));
  EXPECT_NE(client.listener, nullptr);
  pass(2s);
  EXPECT_EQ(client.listener, nullptr);
  EXPECT_EQ(limits_reached(port.figures()),
            (limit_counts{{"idle_timeout", 1}, {"head_timeout", 1}}));
}

TEST_F(http2_server, waits_for_a_window_while_the_client_reads_what_was_sent) {
  client.backlog = 60'000;
  send(ask(1, "/100000"));
  client.backlog = 30'000;
  pass(61s);
  EXPECT_EQ(last_code(frame_type::rst_stream), std::nullopt);
  pass(61s);
  EXPECT_EQ(last_code(frame_type::rst_stream), error_code::cancel);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"send_timeout", 1}}));
}

TEST_F(http2_server, makes_way_at_the_limit_although_it_pings) {
  send(ask(1, "/100000"));
  for (int round = 0; round < 3; ++round) {
    pass(2s);
    send(raw(frame_type::ping, 0, 0, "12345678"));
  }
  std::vector<wire> others(server_limits{}.connections);
  for (wire& each : others) port.adopt(std::make_unique<wire_stream>(each), {});
  EXPECT_EQ(client.listener, nullptr);
  port.abort_all();
  turn();
}

TEST_F(http2_server, gives_up_on_a_client_that_takes_nothing_but_not_on_a_slow_one) {
  client.room = 0;
  client.backlog = 1000;
  send(ask(1, "/5000"));
  client.backlog = 900;
  pass(61s);
  EXPECT_NE(client.listener, nullptr);
  pass(61s);
  EXPECT_EQ(client.listener, nullptr);
  EXPECT_EQ(answers.last.aborted, http::abort_reason::timeout);
  EXPECT_EQ(limits_reached(port.figures()), (limit_counts{{"send_timeout", 1}}));
}

TEST_F(http2_server, drains_a_client_that_ignores_the_warning) {
  send(ask(1, "/1?late"));
  port.drain();
  turn();
  pass(2s);
  EXPECT_EQ(frames(frame_type::goaway).at(1).payload, number(1) + number(0));
  send(ask(3, "/1"));
  EXPECT_EQ(last_code(frame_type::rst_stream), error_code::refused_stream);
  answers.sized.release();
  turn();
  EXPECT_EQ(body(1), "b");
  EXPECT_TRUE(client.output_ended);
}

TEST_F(http2_server, leaves_nothing_behind_whatever_is_damaged) {
  const std::string script = set(setting::initial_window_size, 300) + ask(1, "/900") +
                             ask(3, "/5?late", flag::end_headers) +
                             raw(frame_type::data, 0, 3, "x") +
                             raw(frame_type::window_update, 0, 1, number(400)) + ask(5, "/1", 0) +
                             raw(frame_type::continuation, flag::end_headers, 5) +
                             raw(frame_type::rst_stream, 0, 1, number(8)) + ask(7, "/70");
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = script;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random() % 10);
    client.room = random() % 2000;
    send(bytes);
    reconnect();
    ASSERT_EQ(port.figures().active_transfers.value(), 0);
    ASSERT_EQ(port.figures().blocked_transfers.value(), 0);
    ASSERT_GE(answers.reported, answers.handled);
  }
  EXPECT_GT(answers.handled, 1000);
}

}  // namespace
}  // namespace loopserve::transport::http2
