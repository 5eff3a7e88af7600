#include <csignal>

#include "tests/support/background_load.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

class draining : public daemon_test {
 protected:
  void SetUp() override {
    root().write("page", "page");
    write_settled("large", random_bytes(unbufferable_size));
  }

  bool stops_accepting() {
    return eventually([this] { return !accepts_connections(server().port()); });
  }
  bool becomes_unready() {
    return eventually([this] { return server().admin_get("/readyz").status == 503; });
  }
};

TEST_F(draining, ends_at_once_when_connections_are_idle) {
  for (const int signal : {SIGTERM, SIGINT}) {
    start({"--shutdown-grace", "1h"});
    http_client used = connect();
    const http_client silent = connect();
    used.get("/page");

    server().signal(signal);
    EXPECT_EQ(server().wait(5s), 0) << "signal " << signal;
  }
}

TEST_F(draining, serves_a_client_that_had_connected_while_many_came_and_went) {
  start();
  for (int count = 0; count < 1000; ++count) const tcp_stream brief(server().port());
  ASSERT_EQ(get("/page").status, 200);
  http_client client = connect();
  server().signal(SIGTERM);
  ASSERT_TRUE(server().logs("shutting down"));
  EXPECT_TRUE(delivers(client.get("/page"), "page"));
  EXPECT_EQ(server().wait(), 0);
}

TEST_F(draining, lets_a_transfer_finish) {
  start();
  http_client idle = connect();
  idle.get("/page");
  http_client client = begin_download("/large");

  server().signal(SIGTERM);
  EXPECT_TRUE(stops_accepting());
  EXPECT_EQ(server().await_metric(1, "http_connections"), 1);
  EXPECT_EQ(server().admin_get("/readyz").status, 503);
  EXPECT_EQ(server().admin_get("/healthz").status, 200);

  EXPECT_TRUE(delivers(finish_download(client), read_file(root() / "large")));
  EXPECT_EQ(server().wait(), 0);
}

TEST_F(draining, serves_on_through_the_delay_while_unready) {
  start({"--shutdown-delay", "2s"});
  const stopwatch since_signal;
  server().signal(SIGTERM);
  ASSERT_TRUE(becomes_unready());
  EXPECT_TRUE(delivers(get("/page"), "page"));

  EXPECT_EQ(server().wait(), 0);
  EXPECT_GE(since_signal.seconds(), 2.0);
}

TEST_F(draining, cuts_off_what_outlasts_the_grace) {
  start({"--shutdown-grace", "500ms", "--access-log", "json"});
  http_client client = begin_download("/large");
  const stopwatch since_signal;
  stop();

  EXPECT_GE(since_signal.seconds(), 0.5);
  EXPECT_FALSE(finish_download(client).complete);
  EXPECT_THAT(lines_of(server().output(), "\"aborted\""), SizeIs(1));
}

TEST_F(draining, is_not_prolonged_by_busy_clients) {
  start({"--shutdown-grace", "1h"});
  background_load load(server().port(), {"/page", "/missing"}, 4);
  ASSERT_TRUE(eventually([&] { return load.requests() > 100; }));
  stop();
  EXPECT_THAT(load.finish(), AllOf(SizeIs(4), ::testing::Each(Not(HasSubstr("cut short")))));
}

TEST_F(draining, ends_at_a_second_signal_with_every_request_logged) {
  daemon_process impatient({.arguments = {root().path(), "--shutdown-delay", "1h"}});
  http_client downloader = impatient.connect(64 * kib);
  downloader.send({.target = "/large"});
  downloader.receive_head();
  impatient.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return impatient.admin_get("/readyz").status == 503; }));
  http_client client = impatient.connect();
  for (int i = 0; i < 50; ++i) client.get("/page");

  impatient.signal(SIGTERM);
  EXPECT_EQ(impatient.wait(), 128 + SIGTERM);
  EXPECT_THAT(lines_of(impatient.output(), "/page"), SizeIs(50));
  EXPECT_THAT(lines_of(impatient.output(), R"("abort_reason":"shutdown")"), SizeIs(1));
  EXPECT_THAT(impatient.errors(), HasSubstr("info stopped\n"));
}

TEST_F(draining, leaves_the_port_free_for_a_restart) {
  start();
  const std::string address = "127.0.0.1:" + std::to_string(server().port());
  {
    // The side that closes first is the one left in TIME_WAIT.
    http_client client = connect();
    client.get("/page");
    stop();
  }
  start({"--listen", address});
  EXPECT_TRUE(delivers(get("/page"), "page"));
}

}  // namespace
}  // namespace loopserve::testing
