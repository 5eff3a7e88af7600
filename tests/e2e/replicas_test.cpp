#include <csignal>

#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

class health_path : public daemon_test {};

TEST_F(health_path, is_an_ordinary_path_unless_set) {
  start();
  EXPECT_TRUE(refuses(get("/readyz"), 404));
}

TEST_F(health_path, follows_readiness_while_files_are_still_served) {
  root().write("ready", "a file of the same name");
  root().write("ready.txt", "page");
  daemon_process replica(
      {.arguments = {root().path(), "--health-path", "/ready", "--shutdown-delay", "1h"}});
  EXPECT_TRUE(delivers(replica.get("/ready"), "ok\n"));
  EXPECT_TRUE(delivers(replica.get("/ready?from=balancer"), "ok\n"));

  replica.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return replica.admin_get("/readyz").status == 503; }));
  EXPECT_TRUE(refuses(replica.get("/ready"), 503));
  EXPECT_TRUE(delivers(replica.get("/ready.txt"), "page"));
}

class shared_port : public daemon_test {
 protected:
  void SetUp() override {
    root().write("page", "page");
    start({"--reuse-port"});
  }

  static std::string address_of(std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); }
};

TEST_F(shared_port, spreads_connections_and_outlives_one_process) {
  daemon_process second(
      {.arguments = {root().path(), "--reuse-port", "--listen", address_of(server().port())}});
  ASSERT_EQ(second.port(), server().port());
  for (int i = 0; i < 64; ++i) ASSERT_TRUE(delivers(get("/page"), "page"));
  EXPECT_GT(server().metric("http_connections_total"), 0);
  EXPECT_GT(second.metric("http_connections_total"), 0);

  second.signal(SIGTERM);
  ASSERT_EQ(second.wait(), 0);
  for (int i = 0; i < 64; ++i) ASSERT_TRUE(delivers(get("/page"), "page"));
}

TEST_F(shared_port, is_refused_to_a_process_that_did_not_ask) {
  const std::string taken = address_of(server().port());
  daemon_process second({.arguments = {root().path(), "--listen", taken}});
  EXPECT_EQ(second.wait(), 1);
  EXPECT_THAT(second.errors(), HasSubstr(taken));
}

TEST_F(shared_port, is_never_the_admin_port) {
  const std::string taken = address_of(server().admin_port());
  daemon_process second({.arguments = {root().path(), "--reuse-port", "--admin-listen", taken}});
  EXPECT_EQ(second.wait(), 1);
  EXPECT_THAT(second.errors(), HasSubstr(taken));
}

}  // namespace
}  // namespace loopserve::testing
