#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

class http1 : public daemon_test {
 protected:
  void SetUp() override { root().write("a", "first"); }

  static std::string get_request(const std::string& target, const std::string& headers = "") {
    return "GET " + target + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n";
  }

  http_client send_raw(std::string_view bytes) {
    http_client client = connect();
    EXPECT_TRUE(client.wire().send(bytes));
    return client;
  }

  /// The one reply to these bytes, after which the server must close in good order.
  response last_reply(std::string_view bytes) {
    http_client client = send_raw(bytes);
    response reply = client.receive();
    EXPECT_EQ(client.wire().read_to_end(), "");
    EXPECT_FALSE(client.wire().was_reset());
    return reply;
  }

  void expect_rejected(int status, const std::vector<std::string>& requests) {
    for (const std::string& bytes : requests) {
      SCOPED_TRACE(::testing::PrintToString(bytes.substr(0, 120)));
      EXPECT_TRUE(refuses(last_reply(bytes), status));
    }
  }
};

TEST_F(http1, keeps_a_connection_through_hits_misses_and_errors) {
  start();
  http_client client = connect();
  for (int round = 0; round < 50; ++round) {
    ASSERT_TRUE(delivers(client.get("/a"), "first"));
    ASSERT_TRUE(refuses(client.get("/missing"), 404));
  }
}

TEST_F(http1, closes_when_asked_to) {
  start();
  const response reply = last_reply(get_request("/a", "Connection: close\r\n") + get_request("/a"));
  EXPECT_TRUE(delivers(reply, "first"));
  EXPECT_EQ(reply.header("connection"), "close");
}

TEST_F(http1, speaks_version_1_0) {
  start();
  EXPECT_TRUE(delivers(last_reply("GET /a HTTP/1.0\r\n\r\n"), "first"));

  http_client client = send_raw("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(client.receive().header("connection"), "keep-alive");
  EXPECT_TRUE(delivers(client.get("/a"), "first"));
}

TEST_F(http1, accepts_an_absolute_target_and_any_case_of_header_name) {
  start();
  EXPECT_TRUE(delivers(send_raw(get_request("http://localhost/a?v=1")).receive(), "first"));
  EXPECT_TRUE(delivers(
      send_raw("GET /a HTTP/1.1\r\nhOsT:localhost\r\nrAnGe:  bytes=1-2 \r\n\r\n").receive(), "ir",
      206));
}

TEST_F(http1, answers_pipelined_requests_in_order) {
  const std::string large = random_bytes(streamed_size);
  write_settled("large", large);
  start();
  get_cached("/a");

  // A cached reply is ready long before the cold one ahead of it.
  constexpr int rounds = 40;
  std::string requests;
  for (int i = 0; i < rounds; ++i) {
    const std::string cold = "cold" + std::to_string(i);
    root().write(cold, cold);
    requests += get_request("/" + cold) + get_request("/a") + get_request("/large");
    requests += get_request("/missing");
  }
  http_client client = send_raw(requests);
  for (int i = 0; i < rounds; ++i) {
    ASSERT_TRUE(delivers(client.receive(), "cold" + std::to_string(i)));
    ASSERT_TRUE(delivers(client.receive(), "first"));
    ASSERT_TRUE(delivers(client.receive(), large));
    ASSERT_TRUE(refuses(client.receive(), 404));
  }
}

TEST_F(http1, bounds_its_memory_when_a_client_pipelines_without_reading) {
  const std::string content = random_bytes(200 * kib);
  root().write("page", content);
  start();
  get_cached("/page");
  const std::size_t memory_before = peak_resident_bytes(server().pid());

  constexpr int depth = 1000;
  std::string requests;
  for (int i = 0; i < depth; ++i) requests += get_request("/page");
  http_client client = send_raw(requests);
  EXPECT_TRUE(delivers(get("/a"), "first"));
  for (int i = 0; i < depth; ++i) ASSERT_TRUE(delivers(client.receive(), content));
  EXPECT_LT(peak_resident_bytes(server().pid()), memory_before + 48 * mib);
}

TEST_F(http1, answers_the_good_requests_ahead_of_a_bad_one) {
  start();
  http_client client = send_raw(get_request("/a") + "nonsense\r\n\r\n" + get_request("/a"));
  EXPECT_TRUE(delivers(client.receive(), "first"));
  EXPECT_TRUE(refuses(client.receive(), 400));
  EXPECT_EQ(client.wire().read_to_end(), "");
}

TEST_F(http1, reads_a_request_split_at_any_byte) {
  start();
  const std::string bytes = get_request("/a?v=1", "Range: bytes=1-2\r\n");
  http_client client = connect();
  for (std::size_t split = 1; split < bytes.size(); ++split) {
    client.wire().send(bytes.substr(0, split));
    ASSERT_FALSE(client.answered_within(2ms)) << split;
    client.wire().send(bytes.substr(split));
    ASSERT_TRUE(delivers(client.receive(), "ir", 206)) << split;
  }
}

TEST_F(http1, answers_a_client_that_has_finished_sending) {
  const std::string large = random_bytes(unbufferable_size);
  write_settled("large", large);
  start();
  http_client client = send_raw(get_request("/a") + get_request("/large"));
  client.wire().shutdown_send();
  EXPECT_TRUE(delivers(client.receive(), "first"));
  EXPECT_TRUE(delivers(client.receive(), large));
  EXPECT_EQ(client.wire().read_to_end(), "");
}

TEST_F(http1, rejects_malformed_requests) {
  start();
  expect_rejected(400, {
                           "nonsense\r\n\r\n",
                           "GET /a\r\n\r\n",
                           "GET /a b HTTP/1.1\r\nHost: localhost\r\n\r\n",
                           get_request("/a", "No colon\r\n"),
                           get_request("/a", "Name : value\r\n"),
                           get_request("/a", std::string("Name: a\0b\r\n", 11)),
                           get_request("a", "Connection: close\r\n"),
                       });
}

TEST_F(http1, insists_on_exactly_one_valid_host) {
  start();
  expect_rejected(400, {
                           "GET /a HTTP/1.1\r\n\r\n",
                           "GET /a HTTP/1.1\r\nHost: two words\r\n\r\n",
                           get_request("/a", "Host: localhost\r\n"),
                           get_request("/a", "Host: other\r\n"),
                       });
}

TEST_F(http1, rejects_ambiguous_framing) {
  start();
  std::vector<std::string> requests;
  for (const char* headers : {
           "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n",
           "Content-Length: 5\r\nContent-Length: 6\r\n",
           "Content-Length: -5\r\n",
           "Content-Length: 5x\r\n",
           "Content-Length: 99999999999999999999999\r\n",
           "Transfer-Encoding: gzip\r\n",
           "Transfer-Encoding: chunked, gzip\r\n",
       }) {
    requests.push_back(get_request("/a", headers) + "0\r\n\r\n");
  }
  expect_rejected(400, requests);
  expect_rejected(501, {get_request("/a", "Transfer-Encoding: gzip, chunked\r\n") + "0\r\n\r\n"});
}

TEST_F(http1, rejects_other_versions) {
  start();
  expect_rejected(505, {"GET /a HTTP/3.0\r\nHost: localhost\r\n\r\n"});
}

TEST_F(http1, limits_the_target_and_the_head) {
  start();
  const auto padded = [](std::size_t size) { return "/a?" + std::string(size - 3, 'q'); };
  const auto cookie = [](std::size_t size) { return "Cookie: " + std::string(size, 'c') + "\r\n"; };
  EXPECT_TRUE(delivers(send_raw(get_request(padded(8 * kib))).receive(), "first"));
  EXPECT_TRUE(delivers(send_raw(get_request("/a", cookie(31 * kib))).receive(), "first"));

  expect_rejected(414, {get_request(padded(8 * kib + 1)), get_request(padded(100 * kib))});
  expect_rejected(431, {get_request("/a", cookie(32 * kib)), get_request("/a", cookie(200 * kib))});
}

TEST_F(http1, never_takes_a_body_for_a_request) {
  start();
  const std::string body = get_request("/missing");
  const std::string length = "Content-Length: " + std::to_string(body.size()) + "\r\n";
  EXPECT_TRUE(delivers(last_reply(get_request("/a", length) + body), "first"));
  EXPECT_TRUE(
      delivers(last_reply(get_request("/a", "Transfer-Encoding: chunked\r\n") + body), "first"));

  http_client client = send_raw(get_request("/a", "Content-Length: 0\r\n") + body);
  EXPECT_TRUE(delivers(client.receive(), "first"));
  EXPECT_TRUE(refuses(client.receive(), 404));
}

TEST_F(http1, gets_its_refusal_to_a_client_that_is_still_uploading) {
  start();
  const std::string head = "PUT /a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048576\r\n";
  EXPECT_TRUE(refuses(last_reply(head + "\r\n" + std::string(mib, 'x')), 405));
  EXPECT_TRUE(refuses(last_reply(head + "Expect: 100-continue\r\n\r\n"), 405));
}

TEST_F(http1, gives_a_trickling_head_one_deadline) {
  start({"--head-timeout", "500ms"});
  const stopwatch waited;
  http_client client = send_raw("GET /a HTTP/1.1\r\nHost: localhost\r\nSlow: ");
  while (!client.answered_within(50ms) && waited.elapsed() < patience) client.wire().send("x");

  EXPECT_TRUE(refuses(client.receive(), 408));
  EXPECT_THAT(waited.seconds(), AllOf(Ge(0.45), Le(5.0)));
}

TEST_F(http1, closes_a_connection_that_never_speaks) {
  start({"--head-timeout", "300ms", "--idle-timeout", "300ms"});
  EXPECT_THAT(connect().wire().read_to_end(), AnyOf(IsEmpty(), HasSubstr(" 408 ")));
  EXPECT_EQ(server().await_metric(0, "http_connections"), 0);
}

TEST_F(http1, closes_an_idle_connection_silently_and_not_before_its_time) {
  start({"--head-timeout", "500ms", "--idle-timeout", "1500ms"});
  http_client client = connect();
  const stopwatch waited;
  EXPECT_TRUE(delivers(client.get("/a"), "first"));
  EXPECT_EQ(client.wire().read_to_end(), "");
  EXPECT_GE(waited.seconds(), 1.4);
}

TEST_F(http1, serves_connections_that_have_been_idle_for_a_while) {
  start();
  std::vector<http_client> clients;
  for (int i = 0; i < 300; ++i) {
    clients.push_back(connect());
    ASSERT_TRUE(delivers(clients.back().get("/a"), "first"));
  }
  ASSERT_FALSE(clients.front().answered_within(2500ms));
  for (http_client& client : clients) ASSERT_TRUE(delivers(client.get("/a"), "first"));
}

}  // namespace
}  // namespace loopserve::testing
