#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

/// A cached file on a volume whose changes nothing announces.
class remote_file : public volume_test {
 protected:
  void SetUp() override {
    volume_test::SetUp();
    volume_ = &mount("volume");
    volume().backing().write("page", "old");
    start({"--disk-timeout", "2s"});
    get_cached("/volume/page");
  }

  volume_controller& volume() { return *volume_; }
  response get_page() { return get("/volume/page"); }
  /// The longest that the daemon may go without noticing.
  static void wait_a_second() { std::this_thread::sleep_for(1s); }

 private:
  volume_controller* volume_ = nullptr;
};

TEST_F(remote_file, is_seen_to_change_and_vanish_within_a_second) {
  volume().backing().write("page", "new");
  wait_a_second();
  EXPECT_TRUE(delivers(get_page(), "new"));

  std::filesystem::remove(volume().backing() / "page");
  wait_a_second();
  EXPECT_TRUE(refuses(get_page(), 404));

  volume().backing().write("page", "back");
  wait_a_second();
  EXPECT_TRUE(delivers(get_page(), "back"));
}

TEST_F(remote_file, is_fresh_although_a_file_that_is_checked_with_it_hangs) {
  const std::vector<std::string> names = write_spread(volume().backing(), 20);
  for (const stopwatch hot; hot.elapsed() < 1500ms; std::this_thread::sleep_for(50ms)) {
    get_page();
    for (const std::string& name : names) get("/volume/" + name);
  }
  volume().hang("lookup,getattr", "/page");
  ASSERT_TRUE(volume().holds_a_call());
  for (const std::string& name : names) volume().backing().write(name, "new");
  wait_a_second();
  for (const std::string& name : names) EXPECT_TRUE(delivers(get("/volume/" + name), "new"));
}

TEST_F(remote_file, is_waited_for_on_storage_that_is_known_to_be_slow) {
  volume().backing().write("other", "other");
  volume().delay("lookup", 400ms, "/other");
  ASSERT_TRUE(delivers(get("/volume/other"), "other"));
  volume().delay("lookup", 300ms, "/page");
  std::filesystem::remove(volume().backing() / "page");
  wait_a_second();
  EXPECT_TRUE(refuses(get_page(), 404));
}

TEST_F(remote_file, is_served_while_all_downloads_of_a_large_neighbour_hang) {
  volume().backing().write("large", std::string(unbufferable_size, 'x'));
  volume().backing().write("cold", "cold");
  ASSERT_EQ(connect().fetch({.method = "HEAD", .target = "/volume/large"}).status, 200);
  volume().hang("read", "/large");
  std::vector<http_client> downloads;
  downloads.reserve(150);
  for (int client = 0; client < 150; ++client) downloads.push_back(connect());
  for (http_client& client : downloads) client.send({.target = "/volume/large"});
  ASSERT_TRUE(
      eventually([&] { return server().metric("pool_busy_threads", on_mount("volume")) >= 32; }));
  EXPECT_TRUE(delivers(get("/volume/cold"), "cold"));
}

TEST_F(remote_file, that_is_hot_is_rechecked_before_anyone_has_to_wait) {
  constexpr auto latency = 100ms;
  volume().delay("lookup", latency, "/page");
  volume().reset_counts();

  int requests_that_waited = 0;
  http_client client = connect();
  for (const stopwatch hot; hot.elapsed() < 4500ms; std::this_thread::sleep_for(20ms)) {
    const stopwatch waited;
    const response reply = client.get("/volume/page");
    if (waited.elapsed() >= latency) ++requests_that_waited;
    ASSERT_TRUE(delivers(reply, "old"));
  }
  // Checking on demand would make four wait. A busy machine may delay the odd one by itself.
  EXPECT_LE(requests_that_waited, 2);
  EXPECT_GE(volume().counts("/page").at("lookup"), 4U);
}

TEST_F(remote_file, is_served_promptly_with_its_age_while_storage_hangs) {
  volume().hang("all");
  wait_a_second();

  const stopwatch waited;
  const response reply = get_page();
  EXPECT_LT(waited.seconds(), 1.5);
  EXPECT_TRUE(delivers(reply, "old"));
  ASSERT_TRUE(reply.has("age"));
  EXPECT_GE(std::stoi(reply.header("age")), 1);
  EXPECT_EQ(server().await_metric(1, "cache_stale_responses_total"), 1);

  ASSERT_TRUE(eventually([&] { return server().metric("pool_stuck_threads") > 0; }));
  EXPECT_TRUE(delivers(get_page(), "old")) << "also past the disk timeout";

  volume().backing().write("page", "new");
  volume().heal();
  EXPECT_TRUE(eventually([&] { return !get_page().has("age"); }));
  EXPECT_TRUE(delivers(get_page(), "new"));
}

TEST_F(remote_file, is_not_served_stale_when_storage_answers_with_an_error) {
  volume().fail("all", EIO);
  wait_a_second();
  EXPECT_TRUE(refuses(get_page(), 500));
  EXPECT_EQ(server().metric("cache_stale_responses_total"), 0);
}

TEST_F(remote_file, is_not_served_stale_once_stat_has_shown_a_change) {
  volume().hang("read");
  volume().backing().write("page", "longer than before");
  wait_a_second();
  EXPECT_TRUE(asks_to_retry(get_page()));
}

TEST_F(remote_file, that_was_idle_is_not_served_stale_once_stat_has_shown_a_change) {
  // Rechecks end 6 s after the last request, so it is the request's own job that finds out.
  std::this_thread::sleep_for(8s);
  volume().hang("read");
  volume().backing().write("page", "longer than before");
  EXPECT_TRUE(asks_to_retry(get_page()));
}

TEST_F(remote_file, is_not_served_stale_through_a_link_that_has_changed) {
  volume().backing().write("other", "other");
  root().link("swapped", "volume/page");
  root().link("deleted", "volume/page");
  get_cached("/swapped");
  get_cached("/deleted");

  volume().hang("all");
  root().link("swapped", "volume/other");
  std::filesystem::remove(root() / "deleted");
  EXPECT_TRUE(refuses(get("/deleted"), 404));
  EXPECT_TRUE(asks_to_retry(get("/swapped")));
}

using unwatched = volume_test;

TEST_F(unwatched, changes_are_seen_within_a_second_when_inotify_is_refused) {
  for (const std::string limit : {"max_inotify_watches", "max_inotify_instances"}) {
    root().write("page", "old");
    // The limit belongs to the new user namespace, so nothing else feels it.
    launch({.arguments = {root().path()},
            .launcher = {"unshare", "--map-root-user", "sh", "-c",
                         "echo 0 > /proc/sys/user/" + limit + " && exec \"$@\"", "sh"}});
    get_cached("/page");
    EXPECT_EQ(server().metric("storage_watches"), 0) << limit;

    root().write("page", "new");
    std::this_thread::sleep_for(1s);
    EXPECT_TRUE(delivers(get("/page"), "new")) << limit;
    stop();
  }
}

TEST_F(unwatched, a_volume_mounted_over_a_cached_file_is_seen_within_a_second) {
  root().write("late/page", "beneath");
  start();
  get_cached("/late/page");

  mount("late").backing().write("page", "on top");
  std::this_thread::sleep_for(1s);
  EXPECT_TRUE(delivers(get("/late/page"), "on top"));
  EXPECT_TRUE(server().metrics().has("pool_busy_threads", on_mount("late")));
}

}  // namespace
}  // namespace loopserve::testing
