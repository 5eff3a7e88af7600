#include <csignal>
#include <list>

#include "tests/support/daemon_test.hpp"
#include "tests/support/http2_client.hpp"
#include "tests/support/json.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

class http2 : public daemon_test {
 protected:
  void SetUp() override {
    speak(protocol::h2c);
    root().write("page", "page");
    root().write("large", large_);
  }

  http2_client open(const http2_options& options = {}, int receive_buffer = 0) {
    return http2_client(tcp_stream(server().port(), receive_buffer), options);
  }

  const std::string& large() const { return large_; }

 private:
  std::string large_ = random_bytes(8 * mib);
};

TEST_F(http2, shares_a_plain_port_with_http1) {
  start({"--access-log", "json"});
  EXPECT_TRUE(delivers(http_client(server().port()).get("/page"), "page"));
  const std::string url = "http://127.0.0.1:" + std::to_string(server().port()) + "/page";
  EXPECT_EQ(run_tool({"curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", url}), "page");
  EXPECT_EQ(run_tool({"nghttp", url}), "page");
  stop();
  EXPECT_THAT(lines_of(server().output(), R"("protocol":"HTTP/2.0")"), SizeIs(2));
}

TEST_F(http2, serves_many_streams_through_small_windows) {
  std::vector<std::string> contents;
  for (std::size_t i = 0; i < 100; ++i) {
    root().write(std::to_string(i), contents.emplace_back(random_bytes(i * i * 37, i + 1)));
  }
  start();
  http2_client client =
      open({.stream_window = 5000, .connection_window = 65'535, .header_table_size = 0});
  std::vector<int> streams;
  streams.reserve(contents.size());
  for (std::size_t i = 0; i < contents.size(); ++i) {
    streams.push_back(client.submit({.target = "/" + std::to_string(i)}));
  }
  for (std::size_t i = 0; i < contents.size(); ++i) {
    EXPECT_TRUE(delivers(client.finish(streams[i]), contents[i])) << i;
  }
}

TEST_F(http2, lets_a_small_response_overtake_a_download) {
  start();
  get_cached("/page");
  http2_client client = open({.stream_window = gib, .connection_window = gib}, 64 * kib);
  const int download = client.submit({.target = "/large"});
  client.flush();
  ASSERT_EQ(server().await_metric(1, "http_blocked_transfers"), 1);
  std::this_thread::sleep_for(100ms);  // for the socket to take all that it will

  EXPECT_TRUE(delivers(client.get("/page"), "page"));
  EXPECT_LT(client.at(download).reply.body.size(), 2 * mib);
  EXPECT_TRUE(delivers(client.finish(download), large()));
}

TEST_F(http2, times_out_a_stream_whose_window_stays_shut_and_no_other) {
  start({"--send-timeout", "300ms"});
  http2_client client = open({.stream_window = 1000, .updates_windows = false});
  const int paused = client.submit({.target = "/large"});
  EXPECT_TRUE(delivers(client.get("/page"), "page"));

  EXPECT_EQ(client.finish(paused).body, large().substr(0, 1000));
  EXPECT_EQ(client.at(paused).reset_code, 8U);
  EXPECT_EQ(server().metric("http_aborted_transfers_total", {{"reason", "timeout"}}), 1);
  EXPECT_TRUE(delivers(client.get("/page"), "page"));
}

TEST_F(http2, serves_a_download_beside_many_that_are_paused) {
  start();
  http2_client client = open({1000, gib, false});
  for (int i = 0; i < 60; ++i) {
    const int paused = client.submit({.target = "/large"});
    client.read_until([&] { return client.at(paused).reply.body.size() == 1000; });
  }
  const int download = client.submit({.target = "/large"});
  client.flush();
  client.widen(download, 8 * mib);
  EXPECT_TRUE(delivers(client.finish(download), large()));
}

TEST_F(http2, lets_others_download_a_file_while_blocked_connections_queue_for_it) {
  start({"--disk-timeout", "2s"});
  std::list<http2_client> blocked;
  for (int i = 0; i < 20; ++i) {
    blocked.emplace_back(tcp_stream(server().port(), 64 * kib), http2_options{gib, gib, false});
    ASSERT_TRUE(delivers(blocked.back().get("/page"), "page"));
  }
  server().signal(SIGSTOP);  // so that all the requests arrive in one turn
  for (http2_client& client : blocked) {
    for (int i = 0; i < 8; ++i) client.submit({.target = "/large"});
    client.flush();
  }
  server().signal(SIGCONT);
  ASSERT_EQ(server().await_metric(160, "http_blocked_transfers"), 160);
  EXPECT_TRUE(delivers(get("/large"), large()));
  EXPECT_EQ(server().metric("storage_errors_total", {{"kind", "timeout"}}), 0);
}

TEST_F(http2, lets_a_reader_pause_during_a_drain) {
  const std::string content = random_bytes(250 * kib);
  root().write("medium", content);
  start();
  http2_client client = open({.stream_window = 260 * kib}, 16 * kib);
  const int download = client.submit({.target = "/medium"});
  client.read_until([&] { return client.at(download).has_head; });
  server().signal(SIGTERM);
  std::this_thread::sleep_for(5500ms);  // beyond the drain's patience and two lingering periods
  EXPECT_TRUE(delivers(client.finish(download), content));
  client.wire().shutdown_send();
  EXPECT_EQ(server().wait(), 0);
}

TEST_F(http2, releases_the_file_of_a_cancelled_stream) {
  start({"--access-log", "json"});
  http2_client client = open({.stream_window = 1000, .updates_windows = false});
  const int download = client.submit({.target = "/large"});
  client.read_until([&] { return client.at(download).reply.body.size() == 1000; });
  client.cancel(download);
  EXPECT_TRUE(eventually([&] { return !has_open(server().pid(), root() / "large"); }));
  EXPECT_TRUE(delivers(client.get("/page"), "page"));

  ASSERT_TRUE(eventually([&] { return lines_of(server().output()).size() == 2; }));
  flat_json record = parse_json(lines_of(server().output()).front());
  EXPECT_EQ(record["abort_reason"], "client");
  EXPECT_EQ(record["bytes"], "1000");
}

TEST_F(http2, holds_little_for_a_client_that_asks_for_much_and_takes_nothing) {
  start();
  for (const std::uint32_t window : {1U, std::uint32_t{gib}}) {
    const std::size_t before = resident_bytes(server().pid());
    http2_client client = open({window, gib, false}, 64 * kib);
    for (int i = 0; i < 100; ++i) client.submit({.target = "/large"});
    client.flush();
    ASSERT_EQ(server().await_metric(100, "http_active_transfers"), 100);
    std::this_thread::sleep_for(200ms);
    EXPECT_LT(resident_bytes(server().pid()), before + 24 * mib) << window;
    EXPECT_TRUE(delivers(get("/page"), "page"));
  }
}

TEST_F(http2, refuses_an_oversized_request_and_keeps_the_connection) {
  start();
  http2_client client = open();
  EXPECT_TRUE(refuses(client.get("/" + std::string(9000, 'a')), 414));
  const header_list bulky{{"cookie", std::string(40 * kib, 'c')}};
  EXPECT_TRUE(refuses(client.finish(client.submit({.target = "/page", .headers = bulky})), 431));
  const header_list fitting{{"cookie", std::string(30 * kib, '~')}};
  EXPECT_TRUE(
      delivers(client.finish(client.submit({.target = "/page", .headers = fitting})), "page"));
}

TEST_F(http2, says_goaway_when_idle) {
  start({"--idle-timeout", "200ms"});
  http2_client client = open();
  client.get("/page");
  EXPECT_FALSE(client.read_until([] { return false; }));
  EXPECT_THAT(client.goaways(), ::testing::ElementsAre(1));
}

TEST_F(http2, drains_with_a_warning_and_serves_what_was_on_its_way) {
  start();
  http2_client client = open({.stream_window = 64 * kib});
  const int download = client.submit({.target = "/large"});
  client.read_until([&] { return client.at(download).has_head; });
  server().signal(SIGTERM);
  ASSERT_TRUE(eventually([this] { return !accepts_connections(server().port()); }));

  const int late = client.submit({.target = "/page"});
  EXPECT_TRUE(delivers(client.finish(late), "page"));
  EXPECT_TRUE(delivers(client.finish(download), large()));
  EXPECT_FALSE(client.read_until([] { return false; }));
  EXPECT_THAT(client.goaways(), ::testing::ElementsAre(0x7fff'ffff, late));
  client.wire().shutdown_send();
  EXPECT_EQ(server().wait(), 0);
}

}  // namespace
}  // namespace loopserve::testing
