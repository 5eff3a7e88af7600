#include "tests/e2e/privileged/volume_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

using storage_jobs = volume_test;

TEST_F(storage_jobs, take_one_lookup_one_open_and_one_read_for_a_cold_file) {
  volume_controller& volume = mount("volume", "60");
  volume.backing().write("docs/first", "makes the folder known");
  volume.backing().write("docs/cold", random_bytes(20 * kib));
  start();
  get("/volume/docs/first");
  volume.reset_counts();

  EXPECT_TRUE(delivers(get("/volume/docs/cold"), random_bytes(20 * kib)));
  const auto calls = volume.counts("/docs/cold");
  EXPECT_EQ(calls.at("lookup"), 1U);
  EXPECT_EQ(calls.at("open"), 1U);
  EXPECT_EQ(calls.at("read"), 1U);
  EXPECT_EQ(calls.at("bytes_read"), 20 * kib);
  for (const char* needless : {"getattr", "readlink", "opendir", "statfs"}) {
    EXPECT_EQ(volume.counts().at(needless), 0U) << needless;
  }
}

TEST_F(storage_jobs, are_shared_by_requests_for_the_same_file) {
  constexpr std::size_t count = 50;
  volume_controller& volume = mount("volume");
  volume.backing().write("page", "page");
  start({"--cache-size", "0"});
  volume.hang("open");

  auto clients = request_each("/volume/", std::vector<std::string>(count, "page"));
  ASSERT_EQ(server().await_metric(count, "http_active_transfers"), count);
  volume.heal();
  for (http_client& client : clients) EXPECT_TRUE(delivers(client.receive(), "page"));
  EXPECT_EQ(volume.counts().at("open"), 1U);
}

TEST_F(storage_jobs, go_on_for_the_clients_that_remain) {
  volume_controller& volume = mount("volume");
  volume.backing().write("page", "page");
  start();
  volume.hang("open");

  auto first = request_each("/volume/", {"page"});
  ASSERT_TRUE(volume.holds_a_call());
  auto second = request_each("/volume/", {"page"});
  ASSERT_EQ(server().await_metric(2, "http_active_transfers"), 2);
  first.clear();
  ASSERT_EQ(server().await_metric(1, "http_connections"), 1);

  volume.heal();
  EXPECT_TRUE(delivers(second.front().receive(), "page"));
}

TEST_F(storage_jobs, are_not_joined_once_a_change_has_overtaken_them) {
  volume_controller& volume = mount("volume");
  volume.backing().write("old", "old");
  root().write("new", "new");
  root().link("page", "volume/old");
  start();
  volume.hang("read");
  auto early = request_each("/", {"page"});
  ASSERT_TRUE(volume.holds_a_call());

  root().link("page", "new");
  EXPECT_TRUE(delivers(get("/page"), "new"));
  volume.heal();
  EXPECT_THAT(early.front().receive().body, AnyOf("old", "new"));
  EXPECT_TRUE(delivers(get("/page"), "new")) << "the overtaken result must not be cached";
}

TEST_F(storage_jobs, are_dropped_when_their_clients_have_left) {
  constexpr std::size_t count = 400;
  volume_controller& volume = mount("volume");
  const auto names = write_spread(volume.backing(), count);
  start({"--disk-timeout", "60s"});
  volume.hang("open");

  auto clients = request_each("/volume/", names);
  ASSERT_EQ(server().await_metric(count, "http_active_transfers"), count);
  ASSERT_GT(server().metric("pool_queue_depth", on_mount("volume")), 0);
  clients.clear();
  ASSERT_EQ(server().await_metric(0, "http_connections"), 0);
  EXPECT_EQ(server().await_metric(0, "pool_queue_depth"), 0);
  const double begun = server().metric("pool_busy_threads", on_mount("volume"));

  volume.heal();
  ASSERT_EQ(server().await_metric(0, "pool_busy_threads"), 0);
  EXPECT_LT(begun, count);
  EXPECT_LE(volume.counts().at("open"), begun);
}

TEST_F(storage_jobs, that_meet_a_full_queue_get_503_at_once) {
  constexpr std::size_t count = 4500;
  limit_descriptors(::getpid(), 2 * count + 1000);
  volume_controller& volume = mount("volume");
  root().write("local", "local");
  start({"--disk-timeout", "60s"});
  volume.hang("all");

  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = std::to_string(i);
  const auto clients = request_each("/volume/", names);
  ASSERT_TRUE(eventually(
      [&] { return server().metric("storage_errors_total", {{"kind", "queue_full"}}) > 0; }));
  EXPECT_TRUE(asks_to_retry(get("/volume/another")));
  EXPECT_TRUE(delivers(get("/local"), "local"));

  volume.heal();
  EXPECT_EQ(server().await_metric(0, "pool_queue_depth"), 0);
  EXPECT_TRUE(refuses(get("/volume/another"), 404));
}

TEST_F(storage_jobs, are_refused_early_while_their_queue_has_a_standing_delay) {
  constexpr std::size_t count = 1500;
  limit_descriptors(::getpid(), 2 * count + 1000);
  volume_controller& volume = mount("volume", "60");
  const auto names = write_spread(volume.backing(), count);
  volume.backing().write("other", "other");
  root().write("local", "local");
  start({"--disk-timeout", "60s"});
  volume.delay("open", 400ms);

  const auto clients = request_each("/volume/", names);
  ASSERT_TRUE(eventually([&] {
    connect().send({.target = "/volume/other"});
    return server().metric("storage_errors_total", {{"kind", "overload"}}) > 0;
  }));
  EXPECT_TRUE(asks_to_retry(get("/volume/another")));
  EXPECT_TRUE(delivers(get("/local"), "local"));

  volume.heal();
  EXPECT_EQ(server().await_metric(0, "pool_queue_depth"), 0);
  EXPECT_TRUE(refuses(get("/volume/another"), 404));
}

TEST_F(storage_jobs, grow_the_pool_which_later_shrinks) {
  constexpr std::size_t count = 48;
  volume_controller& volume = mount("volume");
  const auto names = write_spread(volume.backing(), count);
  start();
  const std::size_t threads_at_rest = thread_count(server().pid());

  volume.hang("open");
  auto clients = request_each("/volume/", names);
  EXPECT_TRUE(eventually([&] { return volume.counts().at("held") == count; }));
  EXPECT_EQ(server().metric("pool_busy_threads", on_mount("volume")), count);
  volume.heal();
  for (std::size_t i = 0; i < count; ++i) EXPECT_TRUE(delivers(clients[i].receive(), names[i]));

  EXPECT_TRUE(eventually([&] { return thread_count(server().pid()) <= threads_at_rest + 4; }, 60s));
}

TEST_F(storage_jobs, read_only_a_little_ahead_of_a_slow_client) {
  volume_controller& volume = mount("volume");
  write_at(volume.backing() / "huge", 2 * gib, "end");
  set_mtime(volume.backing() / "huge", long_ago);
  start();

  const http_client client = begin_download("/volume/huge");
  EXPECT_FALSE(eventually([&] { return volume.counts().at("bytes_read") > 32 * mib; }, 1s));
  EXPECT_GT(volume.counts().at("bytes_read"), 0U);
  EXPECT_EQ(server().await_metric(0, "pool_busy_threads"), 0);
}

/// The parameter is the way to the hung volume: its mount point, or a link to it.
class hung_mount : public volume_test, public ::testing::WithParamInterface<std::string> {
 protected:
  /// Requests files that were never read, and returns the slowest reply's time.
  double slowest_of(const std::string& prefix, const std::vector<std::string>& names) {
    double slowest = 0;
    for (const std::string& name : names) {
      const stopwatch waited;
      EXPECT_TRUE(delivers(get(prefix + name), name));
      slowest = std::max(slowest, waited.seconds());
    }
    return slowest;
  }
};

INSTANTIATE_TEST_SUITE_P(through, hung_mount, ::testing::Values("hung", "relative", "absolute"));

TEST_P(hung_mount, with_a_thousand_clients_takes_nothing_from_other_mounts) {
  constexpr std::size_t count = 1000;
  limit_descriptors(::getpid(), 4 * count);
  volume_controller& hung = mount("hung");
  const auto hung_names = write_spread(hung.backing(), count);
  const auto healthy_names = write_spread(mount("healthy").backing(), 20);
  const auto local_names = write_spread(root(), 20);
  root().link("relative", "hung");
  root().link("absolute", root() / "hung");
  start({"--disk-timeout", "3s"});
  const std::string prefix = "/" + GetParam() + "/";
  const std::size_t memory_before = resident_bytes(server().pid());
  const scrape before = server().metrics();

  hung.hang("all");
  auto clients = request_each(prefix, hung_names);
  const stopwatch waited;
  ASSERT_TRUE(hung.holds_a_call());
  EXPECT_LT(slowest_of("/healthy/", healthy_names), 1.5);
  EXPECT_LT(slowest_of("/", local_names), 1.5);

  for (http_client& client : clients) ASSERT_TRUE(asks_to_retry(client.receive()));
  EXPECT_LT(waited.seconds(), 5.5);
  EXPECT_EQ(server().await_metric(count, "storage_errors_total"), count);
  const scrape now = server().metrics();
  EXPECT_GT(now.value("pool_busy_threads", on_mount("hung")), 0);
  EXPECT_EQ(now.value("pool_stuck_threads"), now.value("pool_stuck_threads", on_mount("hung")));
  EXPECT_LT(now.since(before).share_above("loop_lag_seconds", 0.25), 0.05);
  EXPECT_LT(thread_count(server().pid()), count / 3);
  EXPECT_LT(resident_bytes(server().pid()), memory_before + 256 * mib);

  hung.heal();
  EXPECT_EQ(server().await_metric(0, "pool_stuck_threads"), 0);
  EXPECT_TRUE(delivers(get(prefix + hung_names.front()), hung_names.front()));
  EXPECT_TRUE(delivers(get(prefix + hung_names.back()), hung_names.back()));
}

}  // namespace
}  // namespace loopserve::testing
