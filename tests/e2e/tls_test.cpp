#include <csignal>

#include "tests/support/background_load.hpp"
#include "tests/support/certificate.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

constexpr int tls_1_1 = 0x0302;
constexpr int tls_1_2 = 0x0303;
constexpr int tls_1_3 = 0x0304;

/// The pair is laid out as Kubernetes mounts a Secret: links that lead through `..data`.
class tls : public daemon_test {
 protected:
  void SetUp() override {
    speak(protocol::tls);
    root().write("page", "page");
    secret_.link("tls.crt", "..data/tls.crt");
    secret_.link("tls.key", "..data/tls.key");
    install(make_certificate({.name = "first"}));
  }

  void install(const certificate& pair) {
    const std::string version = "..v" + std::to_string(++versions_);
    secret_.write(version + "/tls.crt", pair.pem);
    secret_.write(version + "/tls.key", pair.key_pem);
    secret_.link("..data", version);
  }

  std::string cert_file() const { return secret_ / "tls.crt"; }
  std::string key_file() const { return secret_ / "tls.key"; }

  void serve(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--tls-cert", cert_file(), "--tls-key", key_file()});
    start(flags);
  }

  process_result check() const {
    return run_loopserve({.arguments = {"check", root().path(), "--tls-cert", cert_file(),
                                        "--tls-key", key_file()}});
  }

  http_client connect_with(const tls_offer& offer) {
    tcp_stream wire(server().port());
    wire.start_tls(offer);
    return http_client(std::move(wire));
  }

  std::string served_name() { return connect().wire().tls().server_name(); }
  double handshakes(double wanted, const std::string& result) {
    return server().await_metric(wanted, "tls_handshakes_total", {{"result", result}});
  }

 private:
  temp_dir secret_;
  int versions_ = 0;
};

TEST_F(tls, speaks_both_versions_and_resumes_their_sessions) {
  serve();
  for (const auto& [version, name] : {std::pair{tls_1_2, "TLSv1.2"}, {tls_1_3, "TLSv1.3"}}) {
    http_client first = connect_with({.version = version});
    EXPECT_TRUE(delivers(first.get("/page"), "page"));
    EXPECT_EQ(first.wire().tls().version(), name);
    EXPECT_FALSE(first.wire().tls().resumed());

    http_client second = connect_with({.version = version, .resume = first.wire().tls().session()});
    EXPECT_TRUE(delivers(second.get("/page"), "page"));
    EXPECT_TRUE(second.wire().tls().resumed()) << name;
  }
  EXPECT_EQ(handshakes(2, "full"), 2);
  EXPECT_EQ(handshakes(2, "resumed"), 2);
  EXPECT_EQ(server().metric("http_connections_total"), 4);
  EXPECT_EQ(server().await_metric(0, "http_connections"), 0);
}

TEST_F(tls, refuses_old_versions_weak_ciphers_and_other_protocols) {
  serve({"--log-level", "debug"});
  EXPECT_THROW(connect_with({.version = tls_1_1}), std::runtime_error);
  EXPECT_THROW(connect_with({.version = tls_1_2, .ciphers = "ECDHE-ECDSA-AES128-SHA"}),
               std::runtime_error);
  EXPECT_THROW(connect_with({.protocols = {"imap"}}), std::runtime_error);
  EXPECT_EQ(handshakes(3, "failed"), 3);
  EXPECT_TRUE(server().logs("no shared cipher"));
}

TEST_F(tls, prefers_http2_to_whatever_the_client_lists_first) {
  serve();
  EXPECT_EQ(connect_with({.protocols = {"http/1.1", "h2"}}).wire().tls().chosen_protocol(), "h2");
  EXPECT_EQ(connect_with({.protocols = {"imap", "http/1.1"}}).wire().tls().chosen_protocol(),
            "http/1.1");
}

TEST_F(tls, serves_an_rsa_certificate_with_its_chain) {
  certificate pair = make_certificate({.rsa_bits = 2048});
  pair.pem += make_certificate({.name = "issuer"}).pem;
  install(pair);
  serve();
  http_client client = connect_with({.version = tls_1_2});
  EXPECT_TRUE(delivers(client.get("/page"), "page"));
  EXPECT_EQ(client.wire().tls().chain_length(), 2);
}

TEST_F(tls, tells_a_plain_client_what_is_wrong) {
  serve();
  const response reply = http_client(server().port()).get("/page");
  EXPECT_TRUE(refuses(reply, 400));
  EXPECT_THAT(reply.body, HasSubstr("https://"));
  EXPECT_EQ(handshakes(1, "plain_http"), 1);
}

TEST_F(tls, ends_a_handshake_that_stalls_or_is_nonsense_but_not_a_port_check) {
  serve({"--head-timeout", "200ms"});
  ASSERT_TRUE(accepts_connections(server().port()));
  tcp_stream silent(server().port());
  tcp_stream halfway(server().port());
  halfway.send("\x16\x03\x01");
  tcp_stream nonsense(server().port());
  nonsense.send(std::string(100, '\x7f'));
  for (tcp_stream* each : {&silent, &halfway, &nonsense}) each->read_to_end();
  EXPECT_EQ(handshakes(2, "timeout"), 2);
  EXPECT_EQ(handshakes(1, "failed"), 1);
}

TEST_F(tls, delivers_the_last_byte_to_a_slow_client_before_it_says_goodbye) {
  const std::string content = random_bytes(8 * mib + 1);
  root().write("large", content);
  serve();
  http_client client = server().connect(16 * kib);
  client.send({.target = "/large", .headers = {{"Connection", "close"}}});
  ASSERT_EQ(server().await_metric(1, "http_blocked_transfers"), 1);
  EXPECT_TRUE(delivers(client.receive(), content));
  EXPECT_EQ(client.wire().read_to_end(), "");
  EXPECT_TRUE(client.wire().tls().server_said_goodbye());
}

TEST_F(tls, keeps_pipelined_replies_in_order_when_the_socket_fills) {
  constexpr std::size_t count = 1500;
  const std::array contents{random_bytes(3000), random_bytes(20'000, 2)};
  for (const std::size_t index : {0U, 1U}) root().write(std::to_string(index), contents[index]);
  serve();
  http_client client = server().connect(16 * kib);
  std::string requests;
  for (std::size_t i = 0; i < count; ++i) {
    requests += "GET /" + std::to_string(i % 2) + " HTTP/1.1\r\nHost: h\r\n\r\n";
  }
  client.wire().send(requests);
  client.wire().shutdown_send();
  ASSERT_EQ(server().await_metric(1, "http_blocked_transfers"), 1);
  for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(delivers(client.receive(), contents[i % 2]));
}

TEST_F(tls, follows_a_key_update) {
  serve();
  http_client client = connect();
  for (int round = 0; round < 3; ++round) {
    client.wire().tls().update_keys();
    EXPECT_TRUE(delivers(client.get("/page"), "page"));
  }
}

TEST_F(tls, ends_a_flood_of_key_updates) {
  serve();
  http_client client = connect();
  for (int round = 0; round < 100; ++round) {
    client.wire().tls().update_keys();
    client.wire().send("\r\n");
  }
  client.wire().send("GET /page HTTP/1.0\r\n\r\n");
  EXPECT_EQ(client.wire().read_to_end(), "");
}

TEST_F(tls, counts_the_memory_that_an_unfinished_handshake_holds) {
  using namespace std::string_view_literals;
  serve();
  tcp_stream client(server().port());
  client.send("\x16\x03\x01\x00\x04\x01\x02\x00\x00"sv);  // a ClientHello of 128 KiB is to come
  for (int count = 0; count < 7; ++count) {
    client.send(std::string{"\x16\x03\x01\x40\x00"sv} + std::string(16 * kib, 'x'));
  }
  EXPECT_TRUE(eventually(
      [&] { return server().metric("client_memory_bytes", {{"port", "main"}}) > 112 * kib; }));
}

TEST_F(tls, fails_no_request_when_the_certificate_is_swapped_under_load) {
  serve();
  background_load old_http1(server().port(), {"/page"}, 1, protocol::tls);
  background_load old_http2(server().port(), {"/page"}, 1, protocol::h2);
  for (const std::string name : {"second", "third"}) {
    const certificate renewed = make_certificate({.name = name, .expires = 48h});
    install(renewed);
    const stopwatch since_swap;
    for (bool swapped = false; !swapped;) {
      http_client fresh = connect();
      ASSERT_TRUE(delivers(fresh.get("/page"), "page"));
      ASSERT_LT(since_swap.elapsed(), patience);
      swapped = fresh.wire().tls().server_name() == name;
    }
    EXPECT_EQ(server().metric("tls_certificate_expiry_timestamp_seconds"), renewed.expires);
  }
  for (background_load* load : {&old_http1, &old_http2}) {
    EXPECT_THAT(load->finish(), IsEmpty());
    EXPECT_GT(load->requests(), 10U);
  }
  EXPECT_EQ(server().metric("tls_certificate_reloads_total"), 2);
  EXPECT_EQ(server().metric("tls_handshakes_total", {{"result", "failed"}}), 0);
}

TEST_F(tls, keeps_the_old_certificate_until_the_new_one_has_its_key) {
  serve();
  const certificate renewed = make_certificate({.name = "second"});
  write_file(cert_file(), renewed.pem);
  EXPECT_TRUE(server().logs("does not match"));
  EXPECT_EQ(server().await_metric(1, "tls_certificate_refused"), 1);
  EXPECT_EQ(served_name(), "first");

  write_file(key_file(), renewed.key_pem);
  EXPECT_EQ(server().await_metric(0, "tls_certificate_refused"), 0);
  EXPECT_EQ(served_name(), "second");
  EXPECT_THAT(lines_of(server().errors(), "keeping the old certificate"), SizeIs(1));
}

TEST_F(tls, keeps_a_valid_certificate_rather_than_take_an_expired_one) {
  serve();
  install(make_certificate({.starts = -48h, .expires = -24h}));
  EXPECT_TRUE(server().logs("expired on"));
  EXPECT_EQ(served_name(), "first");
}

TEST_F(tls, never_serves_its_key) {
  const certificate pair = make_certificate();
  start({"--tls-cert", root().write("cert.pem", pair.pem), "--tls-key",
         root().write("key.pem", pair.key_pem)});
  EXPECT_TRUE(delivers(get("/cert.pem"), pair.pem));
  EXPECT_TRUE(refuses(get("/key.pem"), 404));
  root().replace("key.pem", make_certificate().key_pem);
  EXPECT_TRUE(refuses(get("/key.pem"), 404));
}

TEST_F(tls, check_says_what_is_wrong_with_a_pair) {
  EXPECT_EQ(check().status, 0);
  const certificate good = make_certificate();
  const std::vector<std::pair<certificate, std::string>> cases{
      {{good.pem, make_certificate().key_pem}, "does not match"},
      {{good.pem, make_certificate({.rsa_bits = 1024}).key_pem}, "does not match"},
      {{good.key_pem, good.pem}, "must hold a certificate"},
      {{good.pem, ""}, "no private key"},
      {{good.pem + good.pem.substr(0, 200), good.key_pem}, "damaged"},
      {make_certificate({.passphrase = "secret"}), "passphrase"},
      {make_certificate({.rsa_bits = 1024}), "key too small"},
      {make_certificate({.starts = -48h, .expires = -24h}), "expired"},
      {make_certificate({.starts = 1h}), "not valid until"}};
  for (const auto& [pair, problem] : cases) {
    install(pair);
    const process_result result = check();
    EXPECT_EQ(result.status, 1) << problem;
    EXPECT_THAT(lines_of(result.errors), ::testing::ElementsAre(HasSubstr(problem)));
  }
  std::filesystem::remove(key_file());
  EXPECT_THAT(check().errors, HasSubstr("No such file"));
  EXPECT_THAT(run_loopserve({.arguments = {root().path(), "--tls-cert", cert_file()}}).errors,
              HasSubstr("add --tls-key"));
}

TEST_F(tls, spreads_a_burst_of_handshakes_over_many_turns) {
  constexpr std::size_t burst = 200;
  serve();
  tls_client greeter({});
  greeter.shake_hands();
  const std::string hello = greeter.take_output();
  std::vector<tcp_stream> crowd;
  crowd.reserve(burst);
  for (std::size_t i = 0; i < burst; ++i) crowd.emplace_back(server().port());
  ASSERT_EQ(server().await_metric(burst, "http_connections"), burst);

  // Stopped, so that it finds them all at once.
  server().signal(SIGSTOP);
  for (tcp_stream& each : crowd) each.send(hello);
  server().signal(SIGCONT);
  for (tcp_stream& each : crowd) ASSERT_TRUE(each.readable_within(patience));
  EXPECT_GE(server().metric("loop_handler_calls_total", {{"handler", "tls.handshake"}}), 8);
}

TEST_F(tls, works_with_curl_and_nghttp) {
  const std::string content = random_bytes(streamed_size);
  root().write("large", content);
  serve();
  const std::string url = "https://127.0.0.1:" + std::to_string(server().port()) + "/large";
  for (const auto& [flag, version] : {std::pair{"--http1.1", "1.1"}, {"--http2", "2"}}) {
    EXPECT_TRUE(run_tool({"curl", "-sS", "--noproxy", "*", "--cacert", cert_file(), flag, "-w",
                          "%{http_version}", url}) == content + version)
        << flag;
  }
  EXPECT_TRUE(run_tool({"nghttp", "--no-verify-peer", url}) == content);
  EXPECT_THAT(run_tool({"curl", "-sS", "--noproxy", "*", "--cacert", cert_file(), "--data-binary",
                        "@" + (root() / "large").string(), url}),
              StartsWith("405"));
}

TEST_F(tls, works_with_chromium) {
  root().write("index.html", "<!doctype html><body><script src=app.js></script>");
  root().write("app.js", std::string(streamed_size, ' ') +
                             "document.write('over ' + performance.getEntriesByType('navigation')"
                             "[0].nextHopProtocol)");
  serve();
  const temp_dir profile;
  EXPECT_THAT(run_tool({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                        "--no-proxy-server", "--disable-background-networking",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                        "--ignore-certificate-errors", "--user-data-dir=" + profile.path().string(),
                        "--dump-dom", "https://127.0.0.1:" + std::to_string(server().port())}),
              HasSubstr("over h2"));
  EXPECT_EQ(server().metric("http2_connection_errors_total"), 0);
}

}  // namespace
}  // namespace loopserve::testing
