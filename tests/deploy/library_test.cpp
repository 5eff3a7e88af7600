#include <csignal>

#include "tests/deploy/tools.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

/// The program of docs/library.md, built outside the checkout.
class another_project : public ::testing::Test {
 protected:
  const temp_dir& scratch() const { return scratch_; }

  void build(const std::string& way, const std::string& setting) const {
    std::filesystem::copy(in_source("tests/deploy/consumer"), scratch_ / "app",
                          std::filesystem::copy_options::recursive);
    std::vector<std::string> configure{"cmake",
                                       "-GNinja",
                                       "-S",
                                       scratch_ / "app" / way,
                                       "-B",
                                       scratch_ / "build",
                                       setting,
                                       std::string("-DBoost_DIR=") + BOOST_FOLDER,
                                       "-DCMAKE_UNITY_BUILD=ON",
                                       "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"};
    // Requiring one of these is then an error.
    for (const std::string unwanted :
         {"spdlog", "fmt", "CLI11", "tomlplusplus", "boost_url", "boost_json", "GTest"}) {
      configure.push_back("-DCMAKE_DISABLE_FIND_PACKAGE_" + unwanted + "=ON");
    }
    run_long_tool(configure);
    run_long_tool({"cmake", "--build", scratch_ / "build"});
  }

  void expect_metrics_and_a_stall_report() const {
    const std::uint16_t port = unused_port();
    child_process app({.command = {scratch_ / "build/app", loopback(port)}});
    ASSERT_TRUE(eventually([&] { return contains(app.errors(), "rebuild_index"); }))
        << app.errors();

    const scrape seen(http_client(port).get("/metrics").body);
    EXPECT_GE(seen.value("loop_phase_duration_seconds_sum", {{"phase", "poll"}}), 0.2);
    EXPECT_GE(seen.value("loop_stalls_total", {{"cause", "blocked"}}), 1);
    app.signal(SIGTERM);
    EXPECT_EQ(app.wait(), 0);
  }

 private:
  temp_dir scratch_;
};

TEST_F(another_project, finds_the_installed_package) {
  const std::filesystem::path prefix = scratch() / "prefix";
  run_tool({"cmake", "--install", BUILD_FOLDER, "--prefix", prefix});
  EXPECT_THAT(run_tool({prefix / "bin/loopserve", "--version"}), StartsWith("loopserve "));
  // The package must not remember where it was put.
  std::filesystem::rename(prefix, scratch() / "moved");

  build("find_package", "-DCMAKE_PREFIX_PATH=" + (scratch() / "moved").string());
  expect_metrics_and_a_stall_report();
}

TEST_F(another_project, fetches_it_from_a_git_url) {
  // A snapshot of the working tree, so that changes not yet committed are tested too.
  const std::string repository = scratch() / "loopserve.git";
  run_tool({"git", "init", "--bare", "--initial-branch=main", repository});
  run_tool({"git", "-C", SOURCE_FOLDER, "--git-dir", repository, "--work-tree=.", "add", "--all"});
  run_tool({"git", "-C", SOURCE_FOLDER, "--git-dir", repository, "--work-tree=.", "-c",
            "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Snapshot"});

  build("fetch_content", "-DLOOPSERVE_URL=file://" + repository);
  expect_metrics_and_a_stall_report();
}

TEST(library_page, shows_the_program_that_is_tested) {
  EXPECT_THAT(read_file(in_source("docs/library.md")),
              HasSubstr(read_file(in_source("tests/deploy/consumer/main.cpp"))));
}

}  // namespace
}  // namespace loopserve::testing
