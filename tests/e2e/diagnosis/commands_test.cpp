#include <csignal>

#include "tests/e2e/diagnosis/asking.hpp"

namespace loopserve::testing {
namespace {

using commands = daemon_test;

TEST_F(commands, reach_loopback_when_the_address_is_a_wildcard) {
  start();
  for (const std::string wildcard : {":", "0.0.0.0:", "[::]:"}) {
    const std::string address = wildcard + std::to_string(server().admin_port());
    const process_result health = run_loopserve(
        {.arguments = {"health"}, .environment = {"LOOPSERVE_ADMIN_LISTEN=" + address}});
    EXPECT_EQ(health.status, 0) << health.errors;
    EXPECT_EQ(health.output, "ok\n");
  }
}

TEST_F(commands, print_the_stalls) {
  start({"--drills"});
  post_drill(server(), "kind=sleep&phase=close&ms=100");
  ASSERT_TRUE(server().logs("in close, in drill"));
  const process_result piped = ask(server(), {"stalls"});
  EXPECT_EQ(piped.status, 0);
  EXPECT_TRUE(parse_json(piped.output).contains("stalls.0.cause"));
  EXPECT_THAT(server().admin_get("/debug/stalls?format=text").body,
              HasSubstr("in close, in drill"));
}

TEST_F(commands, fail_health_while_the_daemon_is_not_ready) {
  daemon_process leaving({.arguments = {root().path(), "--shutdown-delay=1h"}});
  leaving.port();
  leaving.signal(SIGTERM);
  ASSERT_TRUE(leaving.logs("shutting down"));
  const process_result health = ask(leaving, {"health"});
  EXPECT_EQ(health.status, 1);
  EXPECT_THAT(health.errors, HasSubstr("shutting down"));
}

TEST_F(commands, say_in_one_line_that_nothing_listens) {
  const std::string address = "127.0.0.1:" + std::to_string(unused_port());
  for (const auto& [command, status] :
       {std::pair{"health", 1}, {"stalls", 1}, {"trace", 1}, {"doctor", 3}}) {
    const process_result result =
        run_loopserve({.arguments = {command, "--admin-listen", address}});
    EXPECT_EQ(result.status, status) << command;
    EXPECT_THAT(result.output, IsEmpty());
    EXPECT_THAT(lines_of(result.errors), ::testing::ElementsAre(HasSubstr(address)));
  }
}

TEST_F(commands, notice_the_serving_port_given_by_mistake) {
  start();
  const process_result result = run_loopserve(
      {.arguments = {"health", "--admin-listen", ":" + std::to_string(server().port())}});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("is --admin-listen the admin port"));
}

TEST_F(commands, give_up_on_a_frozen_daemon) {
  start();
  server().signal(SIGSTOP);
  const process_result health = ask(server(), {"health"});
  server().signal(SIGCONT);
  EXPECT_EQ(health.status, 1);
  EXPECT_THAT(health.errors, HasSubstr("no answer from 127.0.0.1:"));
}

TEST_F(commands, take_json_only_where_it_means_something) {
  const process_result result = run_loopserve({.arguments = {"check", root().path(), "--json"}});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("--json is only for"));
}

}  // namespace
}  // namespace loopserve::testing
