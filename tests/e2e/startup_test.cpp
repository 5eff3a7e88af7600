#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

class startup : public daemon_test {
 protected:
  /// The daemon must exit with one line, which names the culprit.
  static void expect_refusal(daemon_options options, const std::string& culprit) {
    options.environment.insert(options.environment.end(), {"LOOPSERVE_LISTEN=127.0.0.1:0",
                                                           "LOOPSERVE_ADMIN_LISTEN=127.0.0.1:0"});
    const process_result result = run_loopserve(options);
    EXPECT_THAT(result.status, AllOf(Ge(1), Le(125))) << culprit;
    EXPECT_THAT(lines_of(result.errors), ::testing::ElementsAre(HasSubstr(culprit)));
    EXPECT_EQ(result.output, "");
  }
};

TEST_F(startup, prints_help_and_version) {
  const process_result help = run_loopserve({.arguments = {"--help"}});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.output, AllOf(HasSubstr("--listen"), HasSubstr("--disk-timeout")));

  const process_result version = run_loopserve({.arguments = {"--version"}});
  EXPECT_EQ(version.status, 0);
  EXPECT_THAT(version.output, ::testing::ContainsRegex("^loopserve [0-9]+\\.[0-9]+\\.[0-9]+"));
}

TEST_F(startup, refuses_a_bad_setting) {
  const std::string site = root().path();
  const std::string misspelt = root().write("misspelt.toml", "disk_timout = \"1s\"\n");
  expect_refusal({}, "directory");
  expect_refusal({.arguments = {site, "--disk-timeout", "soon"}}, "--disk-timeout");
  expect_refusal({.arguments = {site, "--no-such-flag"}}, "--no-such-flag");
  expect_refusal({.arguments = {site, "--config", misspelt}}, "disk_timout");
  expect_refusal({.arguments = {site, "--config", root() / "absent.toml"}}, "absent.toml");
  expect_refusal({.arguments = {site}, .environment = {"LOOPSERVE_CACHE_SIZE=big"}},
                 "LOOPSERVE_CACHE_SIZE");
}

TEST_F(startup, refuses_a_root_that_it_cannot_serve) {
  std::filesystem::create_directory(root() / "locked");
  std::filesystem::permissions(root() / "locked", std::filesystem::perms::none);
  for (const std::string path : {root() / "absent", root().write("file", ""), root() / "locked"}) {
    expect_refusal({.arguments = {path}}, path);
    expect_refusal({.arguments = {"check", path}}, path);
  }
  std::filesystem::remove(root() / "locked");
}

TEST_F(startup, refuses_a_busy_port) {
  start();
  const std::string busy = "127.0.0.1:" + std::to_string(server().port());
  for (const char* flag : {"--listen", "--admin-listen"}) {
    expect_refusal({.arguments = {root().path(), flag, busy}}, busy);
    expect_refusal({.arguments = {root().path(), flag, busy}}, flag);
  }
}

TEST_F(startup, check_prints_the_settings_in_effect) {
  const auto file = root().write(
      "settings.toml", "disk_timeout = \"1s\"\nhead_timeout = \"1s\"\nidle_timeout = \"1s\"\n");
  const process_result result = run_loopserve(
      {.arguments = {"check", root().path(), "--config", file, "--disk-timeout", "3s"},
       .environment = {"LOOPSERVE_DISK_TIMEOUT=2s", "LOOPSERVE_HEAD_TIMEOUT=2s"}});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.output,
              AllOf(HasSubstr("disk_timeout = \"3s\""), HasSubstr("head_timeout = \"2s\""),
                    HasSubstr("idle_timeout = \"1s\"")));
}

TEST_F(startup, takes_its_root_from_a_file) {
  root().write("site/page", "page");
  const std::string settings = "root = \"" + (root() / "site").string() + "\"\n";
  launch({.arguments = {"--config", root().write("settings.toml", settings)}});
  EXPECT_TRUE(delivers(get("/page"), "page"));
}

TEST_F(startup, takes_a_relative_root) {
  root().write("site/page", "page");
  root().link("site/absolute", root() / "site/page");
  launch({.arguments = {"./site/"}, .launcher = {"env", "--chdir", root().path()}});
  EXPECT_TRUE(delivers(get("/absolute"), "page"));
}

TEST_F(startup, ignores_the_variables_that_kubernetes_sets_for_a_service) {
  root().write("page", "page");
  launch({.arguments = {root().path()},
          .environment = {"LOOPSERVE_PORT=tcp://127.0.0.1:80", "LOOPSERVE_SERVICE_HOST=127.0.0.1",
                          "LOOPSERVE_SERVICE_PORT=80", "LOOPSERVE_PORT_80_TCP_PROTO=tcp"}});
  EXPECT_TRUE(delivers(get("/page"), "page"));
  EXPECT_THAT(server().errors(), Not(HasSubstr("LOOPSERVE_")));
}

}  // namespace
}  // namespace loopserve::testing
