#include <algorithm>
#include <deque>

#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

class limits : public daemon_test {
 protected:
  void SetUp() override {
    root().write("page", "page");
    write_settled("large", large_);
  }

  double reached(const std::string& limit, const std::string& port = "main") {
    return server().metric("limit_reached_total", {{"limit", limit}, {"port", port}});
  }

  double main_metric(const std::string& name) { return server().metric(name, {{"port", "main"}}); }

  void start_with_descriptors(int limit) {
    launch({.arguments = {root().path(), "--access-log", "off"},
            .launcher = {"prlimit", "--nofile=" + std::to_string(limit)}});
  }

  const std::string& large() const { return large_; }

 private:
  std::string large_ = random_bytes(unbufferable_size);
};

TEST_F(limits, idle_connections_make_way_for_new_ones) {
  start({"--max-connections", "4"});
  std::deque<http_client> idle;
  for (int count = 0; count < 12; ++count) {
    EXPECT_TRUE(delivers(idle.emplace_back(connect()).get("/page"), "page"));
  }
  EXPECT_EQ(server().await_metric(4, "http_connections"), 4);
  EXPECT_EQ(main_metric("evicted_connections_total"), 8);
  EXPECT_TRUE(delivers(idle[8].get("/page"), "page"));
  EXPECT_TRUE(server().logs("--max-connections"));
}

TEST_F(limits, a_connection_past_the_limit_is_told_so_and_no_download_is_cut) {
  start({"--max-connections", "1"});
  http_client download = begin_download("/large");

  const response refused = get("/page");
  EXPECT_TRUE(refuses(refused, 503));
  EXPECT_TRUE(refused.has("retry-after"));
  EXPECT_EQ(reached("connections"), 1);
  EXPECT_TRUE(delivers(finish_download(download), large()));
}

TEST_F(limits, downloads_arrive_whole_beside_many_clients_that_never_read) {
  start({"--memory-limit", "80MiB"});
  std::deque<http_client> stalled;
  for (int count = 0; count < 100; ++count) {
    stalled.emplace_back(server().connect()).send({.target = "/large"});
  }
  EXPECT_TRUE(delivers(get("/large"), large()));
  EXPECT_LE(main_metric("client_memory_bytes"), main_metric("client_memory_limit_bytes"));
  EXPECT_EQ(main_metric("evicted_connections_total"), 0);
  EXPECT_TRUE(delivers(stalled.back().receive(), large()));

  stalled.clear();
  EXPECT_EQ(server().await_metric(0, "client_memory_bytes", {{"port", "main"}}), 0);
}

TEST_F(limits, each_has_a_count) {
  start();
  std::string ranges = "bytes=0-0";
  for (int count = 0; count < 200; ++count) ranges += ",0-0";
  EXPECT_TRUE(delivers(get("/page", {{"Range", ranges}}), "page"));
  EXPECT_TRUE(refuses(get("/" + std::string(9 * kib, 'a')), 414));
  EXPECT_TRUE(refuses(get("/page", {{"X-Long", std::string(33 * kib, 'a')}}), 431));
  for (const char* limit : {"ranges", "target_length", "head_size"}) {
    EXPECT_EQ(reached(limit), 1) << limit;
  }
  EXPECT_EQ(server().metric("limit_reached_total"), 3);
}

using plain_limits = limits;

TEST_F(plain_limits, connections_leave_descriptors_for_files_and_the_admin_port) {
  start_with_descriptors(100);
  std::deque<tcp_stream> silent;
  for (int count = 0; count < 300; ++count) {
    silent.emplace_back(server().port());
    silent.emplace_back(server().admin_port());
  }
  EXPECT_TRUE(delivers(get("/large"), large()));
  EXPECT_EQ(server().admin_get("/healthz").status, 200);
  EXPECT_EQ(server().metric("limit_reached_total", {{"limit", "descriptors"}}), 0);
  EXPECT_GT(server().metric("evicted_connections_total", {{"port", "admin"}}), 0);
}

TEST_F(plain_limits, hold_on_the_admin_port) {
  start({"--head-timeout", "200ms"});
  tcp_stream slow(server().admin_port());
  slow.send("GET /healthz HT");
  EXPECT_THAT(slow.read_to_end(), StartsWith("HTTP/1.1 408"));
  EXPECT_EQ(server().admin_get("/" + std::string(9 * kib, 'a')).status, 414);
  EXPECT_EQ(reached("head_timeout", "admin"), 1);
  EXPECT_EQ(reached("target_length", "admin"), 1);
}

TEST_F(plain_limits, that_cannot_be_honoured_are_explained) {
  const auto check = [this](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"check", root().path()});
    return run_loopserve({.arguments = flags, .launcher = {"prlimit", "--nofile=1024"}});
  };
  EXPECT_THAT(check({"--memory-limit", "128MiB"}).output,
              AllOf(HasSubstr("128 MiB of memory"), HasSubstr("32 for the cache"),
                    Not(HasSubstr("warning"))));
  EXPECT_THAT(check({"--memory-limit", "128MiB", "--cache-size", "1GiB"}).output,
              HasSubstr("--cache-size leaves too little"));
  EXPECT_THAT(check({"--max-connections", "5000"}).output, HasSubstr("a descriptor limit of 1024"));
  EXPECT_THAT(check({"--memory-limit", "1MiB"}).errors, HasSubstr("at least 48MiB"));
  EXPECT_THAT(check({"--max-connections", "-1"}).errors, HasSubstr("is not a count"));
}

}  // namespace
}  // namespace loopserve::testing
