#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

/// A recently modified file is copied to the socket, a settled one is not: each test takes both.
class downloads : public daemon_test, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    root().write("file", original_);
    if (GetParam() == "settled") set_mtime(file(), long_ago);
  }

  const std::string& original() const { return original_; }
  std::filesystem::path file() const { return root() / "file"; }

  void expect_aborted(http_client& client, const std::string& reason) {
    EXPECT_FALSE(finish_download(client).complete);
    EXPECT_EQ(server().await_metric(1, "http_aborted_transfers_total", {{"reason", reason}}), 1);
  }

 private:
  std::string original_ = random_bytes(unbufferable_size);
};

INSTANTIATE_TEST_SUITE_P(of_a_file, downloads, ::testing::Values("recent", "settled"));

TEST_P(downloads, end_with_the_old_bytes_when_it_is_replaced_by_rename) {
  start();
  http_client client = begin_download("/file");
  root().replace("file", "new");
  EXPECT_TRUE(delivers(get("/file"), "new"));
  EXPECT_TRUE(delivers(finish_download(client), original()));
}

TEST_P(downloads, end_with_the_old_bytes_when_it_is_deleted) {
  start();
  http_client client = begin_download("/file");
  std::filesystem::remove(file());
  EXPECT_TRUE(delivers(finish_download(client), original()));
}

TEST_P(downloads, end_at_the_old_length_when_it_grows) {
  start();
  http_client client = begin_download("/file");
  write_at(file(), original().size(), "one more line\n");
  EXPECT_TRUE(delivers(finish_download(client), original()));
  EXPECT_TRUE(delivers(client.get("/file"), original() + "one more line\n"));
}

TEST_P(downloads, are_cut_short_when_it_is_truncated) {
  start();
  http_client client = begin_download("/file");
  std::filesystem::resize_file(file(), original().size() - 1);
  expect_aborted(client, "changed");
}

TEST_P(downloads, are_cut_short_when_it_is_rewritten_at_the_same_size) {
  start();
  http_client client = begin_download("/file");
  write_file(file(), random_bytes(original().size(), 2));
  expect_aborted(client, "changed");
}

TEST_P(downloads, are_cut_short_when_a_bigger_file_is_copied_over_it) {
  start();
  http_client client = begin_download("/file");
  write_file(file(), random_bytes(original().size() + mib, 2));
  expect_aborted(client, "changed");
}

TEST_P(downloads, are_cut_short_when_a_few_bytes_are_patched) {
  start();
  http_client client = begin_download("/file");
  write_at(file(), original().size() * 5 / 7, "patch");
  expect_aborted(client, "changed");
}

TEST_P(downloads, are_cut_short_when_the_client_stops_reading) {
  start({"--send-timeout", "300ms"});
  http_client client = begin_download("/file");
  EXPECT_EQ(server().await_metric(0, "http_active_transfers"), 0);
  expect_aborted(client, "timeout");
}

TEST_P(downloads, outlast_every_timeout_while_the_client_keeps_reading) {
  start({"--send-timeout", "1s", "--idle-timeout", "1s", "--head-timeout", "1s", "--disk-timeout",
         "1s"});
  http_client client = begin_download("/file");
  std::string received;
  for (const stopwatch slow; slow.elapsed() < 2200ms; std::this_thread::sleep_for(10ms)) {
    received += client.receive_piece();
  }
  ASSERT_LT(received.size(), original().size());
  EXPECT_TRUE(delivers(finish_download(client), original().substr(received.size())));
}

TEST_P(downloads, release_everything_when_the_client_leaves) {
  start();
  {
    const http_client client = begin_download("/file");
    EXPECT_EQ(server().await_metric(1, "http_active_transfers"), 1);
    EXPECT_TRUE(has_open(server().pid(), file()));
  }
  EXPECT_EQ(server().await_metric(1, "http_aborted_transfers_total", {{"reason", "client"}}), 1);
  EXPECT_EQ(server().await_metric(0, "http_active_transfers"), 0);
  EXPECT_EQ(server().await_metric(0, "http_connections"), 0);
  EXPECT_TRUE(eventually([&] { return !has_open(server().pid(), file()); }));
}

TEST_P(downloads, by_slow_clients_hold_no_thread_and_little_memory) {
  constexpr std::size_t count = 100;
  root().write("other", "other");
  start();
  const std::size_t memory_before = resident_bytes(server().pid());

  std::vector<http_client> clients;
  clients.reserve(count);
  for (std::size_t i = 0; i < count; ++i) clients.push_back(begin_download("/file"));

  EXPECT_EQ(server().await_metric(count, "http_active_transfers"), count);
  EXPECT_EQ(server().await_metric(0, "pool_busy_threads"), 0);
  EXPECT_LT(resident_bytes(server().pid()), memory_before + count * 2 * mib);
  EXPECT_TRUE(delivers(get("/other"), "other"));
  EXPECT_TRUE(delivers(finish_download(clients.front()), original()));
}

}  // namespace
}  // namespace loopserve::testing
