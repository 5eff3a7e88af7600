#include "tests/deploy/containers/container.hpp"
#include "tests/deploy/tools.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

std::vector<std::string> restricted(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL",
                             "--security-opt=no-new-privileges", "--memory=128m"});
  return flags;
}

bool becomes_healthy(const container& running) {
  return eventually([&] { return podman({"healthcheck", "run", running.id()}).status == 0; });
}

/// The example site's image, restricted, on this machine's loopback.
class running_image : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(becomes_healthy(site_)) << site_.log(); }

  const container& site() const { return site_; }
  std::uint16_t port() const { return port_; }
  std::uint16_t admin_port() const { return admin_port_; }

 private:
  std::uint16_t port_ = unused_port();
  std::uint16_t admin_port_ = unused_port();
  container site_{"site", restricted({"--network=host", "--env=LOOPSERVE_DRILLS=true",
                                      "--env=LOOPSERVE_LISTEN=" + loopback(port_),
                                      "--env=LOOPSERVE_ADMIN_LISTEN=" + loopback(admin_port_)})};
};

TEST_F(running_image, serves_as_a_confined_pid_1_and_stops_cleanly) {
  EXPECT_TRUE(delivers(http_client(port()).get("/"),
                       read_file(in_source("deploy/example/dist/index.html"))));

  const std::string status = read_file("/proc/" + site().inspect(".State.Pid") + "/status");
  EXPECT_THAT(status, AllOf(HasSubstr("Name:\tloopserve\n"), HasSubstr("Uid:\t65532\t"),
                            HasSubstr("CapBnd:\t0000000000000000\n"), HasSubstr("Seccomp:\t2\n")));
  EXPECT_THAT(lines_of(status, "NSpid:"), ::testing::ElementsAre(::testing::EndsWith("\t1")));

  ASSERT_EQ(podman({"stop", site().id()}).status, 0);
  EXPECT_EQ(site().inspect(".State.ExitCode"), "0");
  EXPECT_THAT(site().log(), HasSubstr("stopped"));
}

TEST_F(running_image, names_the_functions_in_a_stall) {
  for (const auto& drill : {std::pair{"cpu", "spin_for_drill"}, {"sleep", "sleep_for_drill"}}) {
    ASSERT_EQ(request_drill(admin_port(), drill.first, 500), 202);
    std::string report;
    EXPECT_TRUE(eventually([&] {
      report = site().exec({"loopserve", "stalls"}).output;
      return contains(report, drill.second);
    })) << report;
  }
}

TEST_F(running_image, fails_its_health_check_while_the_loop_is_stuck) {
  ASSERT_EQ(request_drill(admin_port(), "sleep", 10'000), 202);
  EXPECT_TRUE(eventually([&] { return podman({"healthcheck", "run", site().id()}).status == 1; }));
}

TEST_F(running_image, sizes_itself_from_the_limits) {
  const scrape seen(http_client(admin_port()).get("/metrics").body);
  EXPECT_EQ(seen.value("cache_capacity_bytes"), 32 * mib);
  EXPECT_EQ(seen.value("process_max_fds"), 4096);
}

TEST(image, is_healthy_with_no_settings_and_has_no_shell) {
  const container plain("daemon", restricted({"--network=none"}));
  ASSERT_TRUE(becomes_healthy(plain)) << plain.log();
  EXPECT_THAT(plain.log(), HasSubstr("serving /srv on http://0.0.0.0:8080"));
  EXPECT_THAT(plain.exec({"/bin/sh"}).errors, HasSubstr("no such file"));
}

TEST(image, is_under_20_mb) {
  const process_result size = podman({"inspect", "--format={{.Size}}", test_image("daemon")});
  std::cout << "bytes unpacked: " << size.output;
  EXPECT_LT(std::stoul(size.output), 20'000'000U);
}

}  // namespace
}  // namespace loopserve::testing
