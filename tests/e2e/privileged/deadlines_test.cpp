#include <csignal>

#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

class hung_call : public volume_test, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(to, hung_call, ::testing::Values("lookup", "readlink", "open", "read"));

TEST_P(hung_call, gets_503_on_time_is_reported_once_and_recovers) {
  volume_controller& volume = mount("volume");
  volume.backing().write("target", "content");
  volume.backing().link("wanted", "target");
  root().write("local", "local");
  start({"--disk-timeout", "500ms"});
  volume.hang(GetParam());

  const stopwatch waited;
  EXPECT_TRUE(asks_to_retry(get("/volume/wanted")));
  EXPECT_THAT(waited.seconds(), AllOf(Ge(0.49), Le(2.5)));
  EXPECT_EQ(server().await_metric(1, "storage_errors_total", {{"kind", "timeout"}}), 1);
  EXPECT_EQ(server().await_metric(1, "pool_stuck_threads", on_mount("volume")), 1);

  EXPECT_TRUE(delivers(get("/local"), "local"));
  EXPECT_EQ(server().admin_get("/healthz").status, 200);
  // Long enough for a second report of the same thread, if there were one.
  std::this_thread::sleep_for(600ms);

  volume.heal();
  EXPECT_EQ(server().await_metric(0, "pool_stuck_threads"), 0);
  EXPECT_TRUE(delivers(get("/volume/wanted"), "content"));
  EXPECT_THAT(lines_of(server().errors(), "stuck"),
              ::testing::ElementsAre(AllOf(HasSubstr("open"), HasSubstr("volume/wanted"))));
}

class faulty_volume : public volume_test {
 protected:
  void SetUp() override {
    volume_test::SetUp();
    volume_ = &mount("volume");
  }

  volume_controller& volume() { return *volume_; }

  void write_large_file() {
    set_mtime(volume().backing().write("large", random_bytes(unbufferable_size)), long_ago);
  }

  void expect_aborted_by_storage(http_client& client) {
    EXPECT_FALSE(finish_download(client).complete);
    EXPECT_EQ(server().await_metric(1, "http_aborted_transfers_total", {{"reason", "storage"}}), 1);
    volume().heal();
    EXPECT_TRUE(delivers(get("/volume/large"), random_bytes(unbufferable_size)));
  }

 private:
  volume_controller* volume_ = nullptr;
};

TEST_F(faulty_volume, that_is_slow_but_in_time_serves_and_raises_no_alarm) {
  volume().backing().write("page", "page");
  start();
  volume().delay("lookup,open,read", 100ms);
  EXPECT_TRUE(delivers(get("/volume/page"), "page"));

  const scrape now = server().metrics();
  EXPECT_GE(now.value("pool_job_duration_seconds_sum", on_mount("volume")), 0.3);
  EXPECT_EQ(now.value("storage_errors_total"), 0);
  EXPECT_EQ(now.value("pool_stuck_threads"), 0);
  EXPECT_THAT(server().errors(), Not(HasSubstr("stuck")));
}

TEST_F(faulty_volume, with_one_hung_file_does_not_lose_a_thread_to_every_retry) {
  volume().backing().write("page", "page");
  start({"--disk-timeout", "100ms"});
  volume().hang("open", "/page");
  for (int retry = 0; retry < 20; ++retry) ASSERT_TRUE(asks_to_retry(get("/volume/page")));
  EXPECT_LE(volume().counts().at("held"), 6U);
}

TEST_F(faulty_volume, that_hangs_past_the_headers_aborts_the_transfer) {
  write_large_file();
  start({"--disk-timeout", "1s"});
  http_client client = begin_download("/volume/large");
  volume().hang("read");
  expect_aborted_by_storage(client);
}

TEST_F(faulty_volume, that_fails_past_the_headers_aborts_the_transfer) {
  write_large_file();
  start();
  http_client client = begin_download("/volume/large");
  volume().fail("read", EIO);
  expect_aborted_by_storage(client);
}

TEST_F(faulty_volume, that_hangs_in_close_holds_up_nobody) {
  write_large_file();
  root().write("local", "local");
  start();
  volume().hang("flush,release");
  begin_download("/volume/large");
  ASSERT_TRUE(volume().holds_a_call());
  EXPECT_TRUE(delivers(get("/local"), "local"));
}

TEST_F(faulty_volume, that_fails_gives_5xx_which_is_never_cached) {
  start();
  int failures = 0;
  for (const char* operation : {"lookup", "open", "read"}) {
    for (const int error : {EIO, ESTALE, ENOTCONN}) {
      const std::string name = std::to_string(++failures);
      volume().backing().write(name, name);
      volume().fail(operation, error);
      EXPECT_TRUE(refuses(get("/volume/" + name), 500)) << operation << ", errno " << error;
      volume().heal();
      EXPECT_TRUE(delivers(get("/volume/" + name), name)) << operation << ", errno " << error;
    }
  }
  EXPECT_EQ(server().await_metric(failures, "storage_errors_total", {{"kind", "io"}}), failures);
}

TEST_F(faulty_volume, that_fails_on_an_index_or_a_link_is_not_taken_for_a_missing_file) {
  volume().backing().write("docs/index.html", "index");
  volume().backing().link("link", "docs/index.html");
  start();
  volume().fail("lookup", EIO, "*/index.html");
  EXPECT_TRUE(refuses(get("/volume/docs/"), 500));
  volume().heal();
  volume().fail("readlink", EIO);
  EXPECT_TRUE(refuses(get("/volume/link"), 500));
}

TEST_F(faulty_volume, that_is_out_of_descriptors_gives_503) {
  volume().backing().write("page", "page");
  start();
  volume().fail("open", EMFILE);
  EXPECT_TRUE(asks_to_retry(get("/volume/page")));
}

TEST_F(faulty_volume, that_hangs_does_not_hold_up_the_drain) {
  volume().backing().write("page", "page");
  start({"--disk-timeout", "500ms"});
  volume().hang("open");
  auto clients = request_each("/volume/", {"page"});
  ASSERT_TRUE(volume().holds_a_call());

  server().signal(SIGTERM);
  EXPECT_TRUE(asks_to_retry(clients.front().receive()));
  clients.clear();
  // The kernel keeps the process itself until the volume answers.
  EXPECT_TRUE(server().logs("stopped"));
  volume().heal();
  EXPECT_EQ(server().wait(), 0);
}

TEST_F(faulty_volume, as_the_root_is_reported_at_start_up_and_waited_for) {
  volume().backing().write("site/page", "page");
  volume().hang("all");
  launch({.arguments = {root() / "volume/site"}});

  EXPECT_TRUE(server().logs("is not answering"));
  EXPECT_EQ(server().admin_get("/readyz").status, 503);
  EXPECT_THAT(server().errors(), Not(HasSubstr("serving ")));

  volume().heal();
  EXPECT_TRUE(delivers(get("/page"), "page"));
  EXPECT_EQ(server().admin_get("/readyz").status, 200);
}

TEST_F(faulty_volume, as_the_root_can_hang_and_return_while_serving) {
  volume().backing().write("hot", "hot");
  volume().backing().write("cold", "cold");
  launch({.arguments = {root() / "volume", "--disk-timeout", "1500ms"}});
  get_cached("/hot");

  volume().hang("all");
  EXPECT_TRUE(asks_to_retry(get("/cold")));
  const response stale = get("/hot");
  EXPECT_TRUE(delivers(stale, "hot"));
  EXPECT_TRUE(stale.has("age"));

  volume().heal();
  EXPECT_TRUE(delivers(get("/cold"), "cold"));
}

}  // namespace
}  // namespace loopserve::testing
