#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

/// The daemon runs in a cgroup that limits its threads.
class thread_limit : public volume_test {
 protected:
  void SetUp() override {
    volume_test::SetUp();
    std::filesystem::create_directory(group_);
  }

  void TearDown() override {
    allow("max");  // LeakSanitizer needs a thread at exit
    volume_test::TearDown();
    ::rmdir(group_.c_str());
  }

  void allow(const std::string& threads) const { write_file(group_ / "pids.max", threads); }

  void allow_no_more() {
    server().port();
    allow(read_file(group_ / "pids.current"));
  }

  daemon_options confined(std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(),
                 {root().path(), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"});
    return {.arguments = flags,
            .launcher = {"sh", "-c", R"(echo $$ > "$0" && exec "$@")", group_ / "cgroup.procs"}};
  }

 private:
  std::filesystem::path group_ =
      std::filesystem::path(std::filesystem::exists("/sys/fs/cgroup/pids") ? "/sys/fs/cgroup/pids"
                                                                           : "/sys/fs/cgroup") /
      ("loop-threads-" + std::to_string(::getpid()));
};

TEST_F(thread_limit, too_low_to_start_is_one_clear_line) {
  constexpr std::size_t least_threads = 10;
  daemon_options options = confined();
  options.environment = {"LSAN_OPTIONS=detect_leaks=0"};
  for (std::size_t threads = 1; threads < least_threads; ++threads) {
    allow(std::to_string(threads));
    const process_result result = run_loopserve(options);
    EXPECT_EQ(result.status, 1) << threads;
    EXPECT_THAT(lines_of(result.errors), ::testing::ElementsAre(HasSubstr("refused a thread")));
  }
}

TEST_F(thread_limit, when_reached_gives_503_and_is_reported_until_it_lifts) {
  volume_controller& volume = mount("volume");
  const std::vector<std::string> names = write_spread(volume.backing(), 4);
  launch(confined({"--disk-timeout", "300ms"}));
  allow_no_more();
  EXPECT_TRUE(delivers(get("/volume/" + names[0]), names[0]));

  volume.hang("open");
  for (http_client& each : request_each("/volume/", {names[1], names[2], names[3]})) {
    EXPECT_TRUE(asks_to_retry(each.receive()));
  }
  EXPECT_GT(server().metric("pool_thread_failures_total"), 0);
  EXPECT_TRUE(server().logs("the system refused a new thread"));

  allow("max");
  root().write("local", "local");
  EXPECT_TRUE(delivers(get("/local"), "local"));
}

TEST_F(thread_limit, when_reached_leaves_a_thread_for_passwords) {
  const temp_dir secrets;
  const std::string entry = run_tool({"htpasswd", "-nbB", "ada", "secret"});
  launch(confined({"--htpasswd", secrets.write("passwords", entry)}));
  allow_no_more();
  root().write("page", "page");
  EXPECT_TRUE(delivers(get("/page", {{"Authorization", "Basic YWRhOnNlY3JldA=="}}), "page"));
}

}  // namespace
}  // namespace loopserve::testing
