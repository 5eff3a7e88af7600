// Timeouts are an hour long here, so only noticing the reset can free a connection.

#include <csignal>
#include <list>

#include "tests/support/at_rest.hpp"

namespace loopserve::testing {
namespace {

class resets : public daemon_test, public ::testing::WithParamInterface<protocol> {
 protected:
  static bool multiplexed() { return GetParam() == protocol::h2 || GetParam() == protocol::h2c; }

  tcp_stream& add(tcp_stream wire) { return wires_.emplace_back(std::move(wire)); }
  tcp_stream& add_raw() { return add(tcp_stream(server().port())); }
  tcp_stream& add_ready() { return add(open_wire(server().port(), GetParam())); }
  http_client& add(http_client client) { return clients_.emplace_back(std::move(client)); }

  void stop_before_the_request() {
    add_raw();
    add_ready();
    if (!uses_tls(GetParam())) return;
    tls_client greeter({});
    greeter.shake_hands();
    const std::string hello = greeter.take_output();
    add_raw().send(hello.substr(0, hello.size() / 2));
    add_raw().send(hello);
  }

  void stop_in_the_request() {
    const std::string preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    const std::string settings("\0\0\0\4\0\0\0\0\0", 9);
    const std::string unfinished_headers("\0\0\1\1\1\0\0\0\1\x82", 10);
    if (multiplexed()) {
      add_ready().send(preface.substr(0, 10));
      add_ready().send(preface + settings + unfinished_headers.substr(0, 5));
      add_ready().send(preface + settings + unfinished_headers);
    } else {
      add_ready().send("GET /pa");
      add_ready().send("GET /page HTTP/1.1\r\nHost: localhost\r\nAcc");
    }
  }

  void stop_in_the_response() {
    add(connect()).send({.target = "/page"});
    add(connect()).send({.target = "/large"});
    add(begin_download("/large"));
    add(begin_download("/recent"));
    http_client& eager = add(connect());
    for (const char* target : {"/page", "/missing", "/large", "/page", "/recent", "/page"}) {
      eager.send({.target = target});
    }
  }

  void stop_after_the_response() {
    add(connect()).get("/page");
    // This is refused, and the daemon lingers for the rest of it.
    add_ready().send("POST /page HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\npart");
  }

  void reset_all() {
    for (tcp_stream& each : wires_) each.reset();
    for (http_client& each : clients_) each.wire().reset();
    wires_.clear();
    clients_.clear();
  }

 private:
  std::list<tcp_stream> wires_;
  std::list<http_client> clients_;
};

TEST_P(resets, at_any_stage_leave_nothing_behind) {
  root().write("page", "page");
  write_settled("large", std::string(unbufferable_size, 'l'));
  root().write("recent", std::string(unbufferable_size, 'r'));
  speak(GetParam());
  start({"--head-timeout", "1h", "--idle-timeout", "1h", "--send-timeout", "1h"});

  // The first time, each reset finds the daemon waiting. Later ones race with its work.
  for (int round = 0; round < 4; ++round) {
    const auto end_stage = [&] {
      if (round == 0) get("/page");
      reset_all();
    };
    stop_before_the_request();
    end_stage();
    stop_in_the_request();
    end_stage();
    stop_in_the_response();
    end_stage();
    stop_after_the_response();
    end_stage();
  }
  EXPECT_TRUE(comes_to_rest(server(), root().path()));
  EXPECT_GE(server().metric("http_aborted_transfers_total", {{"reason", "client"}}), 8);
  EXPECT_EQ(server().metric("storage_errors_total"), 0);
  EXPECT_TRUE(delivers(get("/page"), "page"));
}

TEST_P(resets, that_arrive_together_with_the_last_bytes_are_noticed) {
  speak(GetParam());
  start({"--head-timeout", "1h", "--idle-timeout", "1h"});
  http_client& client = add(connect());
  client.get("/missing");

  server().signal(SIGSTOP);
  const std::string status = "/proc/" + std::to_string(server().pid()) + "/status";
  EXPECT_TRUE(eventually([&] { return contains(read_file(status), "(stopped)"); }));
  client.wire().send(multiplexed() ? std::string(2, '\0') : "GET /pa");
  reset_all();
  server().signal(SIGCONT);
  EXPECT_TRUE(comes_to_rest(server(), root().path()));
}

INSTANTIATE_TEST_SUITE_P(each_protocol, resets,
                         ::testing::Values(protocol::http1, protocol::tls, protocol::h2,
                                           protocol::h2c));

}  // namespace
}  // namespace loopserve::testing
