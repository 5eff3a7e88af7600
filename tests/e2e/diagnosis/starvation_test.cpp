#include <sched.h>
#include <sys/resource.h>

#include <csignal>

#include "tests/e2e/diagnosis/asking.hpp"
#include "tests/e2e/diagnosis/flood.hpp"
#include "tests/support/cpu_quota.hpp"

namespace loopserve::testing {
namespace {

class starved_daemon : public daemon_test {
 protected:
  void SetUp() override { write_settled("page", "page"); }

  void expect_starved_by(const std::string& reason) {
    EXPECT_EQ(await_stall(server(), "starved_by", reason).at("cause"), "starved");
    for (const flat_json& each : stalls_of(server())) {
      EXPECT_EQ(each.at("cause"), "starved") << ::testing::PrintToString(each);
    }
  }
};
using privileged_quota = starved_daemon;

TEST_F(starved_daemon, was_stopped) {
  start();
  server().signal(SIGSTOP);
  std::this_thread::sleep_for(400ms);
  server().signal(SIGCONT);

  expect_starved_by("stopped");
  EXPECT_GT(number_in(await_stall(server(), "starved_by", "stopped"), "duration_seconds"), 0.25);
  EXPECT_TRUE(server().logs("the process was stopped"));
  const process_result doctor = ask(server(), {"doctor"});
  EXPECT_THAT(doctor.output, HasSubstr("the process was stopped"));
}

TEST_F(starved_daemon, shares_its_core_with_a_hog) {
  const std::string core = std::to_string(::sched_getcpu());
  launch({.arguments = {root().path(), "--access-log=off"}, .launcher = {"taskset", "-c", core}});
  const std::jthread load(flood, server().port(), 8);
  // The loop's thread alone, so that the admin port stays quick.
  checked(::setpriority(PRIO_PROCESS, static_cast<id_t>(server().pid()), 15), "setpriority");
  const child_process hog({.command = {"taskset", "-c", core, "sh", "-c", "while :; do :; done"}});

  expect_starved_by("busy_host");
  EXPECT_FALSE(doctor_finds(server(), "cpu_throttled"));
}

TEST_F(privileged_quota, throttles_the_daemon) {
  start();
  const cpu_quota quota(server().pid());
  const std::jthread load(flood, server().port(), 8);

  expect_starved_by("throttled");
  EXPECT_THAT(await_finding(server(), "cpu_throttled"), HasSubstr("quota of 0.1 cores"));
}

}  // namespace
}  // namespace loopserve::testing
