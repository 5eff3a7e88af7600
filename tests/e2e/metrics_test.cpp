#include <csignal>

#include "tests/support/background_load.hpp"
#include "tests/support/daemon_test.hpp"
#include "tests/support/json.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

class monitoring : public daemon_test {
 protected:
  void SetUp() override {
    root().write("small", "small");
    write_settled("large", random_bytes(streamed_size));
    start();
  }

  static std::set<std::string> phases() {
    return {"timers", "pending", "idle", "poll", "check", "close"};
  }
  static std::vector<std::string> mixed_targets() { return {"/small", "/large", "/missing"}; }

  /// Returns what was counted over the five seconds.
  scrape expect_phases_to_add_up() {
    // A scrape reads the clock somewhere between its request and its reply.
    const stopwatch at_most;
    const scrape first = server().metrics();
    const stopwatch at_least;
    std::this_thread::sleep_for(5s);
    const double shortest = at_least.seconds();
    scrape counted = server().metrics().since(first);
    const double longest = at_most.seconds();

    EXPECT_THAT(counted.value("loop_phase_duration_seconds_sum"),
                AllOf(Ge(0.99 * shortest), Le(1.01 * longest)));
    return counted;
  }
};

TEST_F(monitoring, health_and_readiness_are_on_the_admin_port_only) {
  for (const char* target : {"/healthz", "/readyz", "/metrics"}) {
    EXPECT_EQ(server().admin_get(target).status, 200) << target;
    EXPECT_EQ(get(target).status, 404) << target;
  }
  EXPECT_EQ(server().admin_get("/small").status, 404);
  EXPECT_THAT(server().admin_get("/metrics").header("content-type"), StartsWith("text/plain"));
}

TEST_F(monitoring, every_public_metric_is_exported) {
  for (const std::string& target : mixed_targets()) get(target);
  const scrape now = server().metrics();
  for (const char* name : {"loop_phase_duration_seconds_bucket",
                           "loop_lag_seconds_bucket",
                           "loop_queue_depth_bucket",
                           "loop_iterations_total",
                           "pool_queue_depth",
                           "pool_busy_threads",
                           "pool_stuck_threads",
                           "pool_wait_seconds_bucket",
                           "pool_job_duration_seconds_bucket",
                           "http_requests_total",
                           "http_time_to_first_byte_seconds_bucket",
                           "http_request_duration_seconds_bucket",
                           "http_connections",
                           "http_connections_total",
                           "http_active_transfers",
                           "http_aborted_transfers_total",
                           "http_sent_bytes_total",
                           "build_info",
                           "cache_hits_total",
                           "cache_misses_total",
                           "cache_evictions_total",
                           "cache_size_bytes",
                           "cache_capacity_bytes",
                           "cache_entries",
                           "cache_stale_responses_total",
                           "storage_errors_total",
                           "storage_watches",
                           "log_dropped_lines_total",
                           "process_cpu_seconds_total",
                           "process_resident_memory_bytes",
                           "process_open_fds",
                           "process_max_fds",
                           "process_start_time_seconds"}) {
    EXPECT_TRUE(now.has(name)) << name;
  }
  EXPECT_EQ(now.label_values("loop_phase_duration_seconds_count", "phase"), phases());
  EXPECT_THAT(now.label_values("pool_job_duration_seconds_count", "op"),
              ::testing::IsSubsetOf({"root", "open", "check", "read", "send", "close"}));
}

TEST_F(monitoring, requests_connections_and_bytes_are_counted) {
  http_client client = connect();
  for (const std::string& target : mixed_targets()) client.get(target);
  client.fetch({.method = "HEAD", .target = "/large"});
  ASSERT_EQ(server().await_metric(4, "http_requests_total"), 4);
  ASSERT_EQ(server().await_metric(4, "http_request_duration_seconds_count"), 4);

  const scrape now = server().metrics();
  EXPECT_EQ(now.value("http_requests_total", {{"method", "GET"}, {"code", "200"}}), 2);
  EXPECT_EQ(now.value("http_requests_total", {{"method", "GET"}, {"code", "404"}}), 1);
  EXPECT_EQ(now.value("http_requests_total", {{"method", "HEAD"}, {"code", "200"}}), 1);
  EXPECT_EQ(now.value("http_time_to_first_byte_seconds_count"), 4);
  EXPECT_EQ(now.value("http_connections"), 1);
  EXPECT_EQ(now.value("http_connections_total"), 1);
  EXPECT_EQ(now.value("http_aborted_transfers_total"), 0);
  EXPECT_EQ(now.value("storage_errors_total"), 0);
  EXPECT_THAT(now.value("http_sent_bytes_total"),
              AllOf(Ge(streamed_size), Le(streamed_size + 4 * kib)));
}

TEST_F(monitoring, a_slow_download_counts_in_the_duration_but_not_the_first_byte) {
  write_settled("huge", random_bytes(unbufferable_size));
  const stopwatch until_head;
  http_client client = begin_download("/huge");
  const double head_seconds = until_head.seconds();
  std::this_thread::sleep_for(500ms);
  finish_download(client);

  ASSERT_EQ(server().await_metric(1, "http_request_duration_seconds_count"), 1);
  EXPECT_GE(server().metric("http_request_duration_seconds_sum"), 0.5);
  EXPECT_LT(server().metric("http_time_to_first_byte_seconds_sum"), head_seconds + 0.25);
}

TEST_F(monitoring, no_label_takes_a_value_from_a_request) {
  connect().fetch({.method = "MARKER", .target = "/marker", .headers = {{"User-Agent", "marker"}}});
  get("/marker/marker");
  ASSERT_EQ(server().await_metric(2, "http_requests_total"), 2);
  EXPECT_THAT(server().admin_get("/metrics").body,
              Not(AnyOf(HasSubstr("MARKER"), HasSubstr("marker"))));
}

TEST_F(monitoring, promtool_finds_nothing_wrong) {
  for (const std::string& target : mixed_targets()) get(target);
  child_process promtool({.command = {"promtool", "check", "metrics"}});
  promtool.write_line(server().admin_get("/metrics").body);
  promtool.close_stdin();
  EXPECT_EQ(promtool.wait(), 0);
  EXPECT_EQ(promtool.output() + promtool.errors(), "");
}

TEST_F(monitoring, prometheus_answers_a_p99_query_for_each_phase) {
  const temp_dir state;
  const std::string settings =
      "global: {scrape_interval: 250ms}\n"
      "scrape_configs: [{job_name: loopserve, static_configs: [{targets: ['127.0.0.1:" +
      std::to_string(server().admin_port()) + "']}]}]\n";
  const std::uint16_t port = unused_port();
  const child_process prometheus(
      {.command = {"prometheus", "--config.file", state.write("prometheus.yml", settings),
                   "--storage.tsdb.path", state / "data", "--web.listen-address",
                   "127.0.0.1:" + std::to_string(port)}});
  const std::string query =
      "histogram_quantile(0.99, sum by (phase, le) "
      "(rate(loopserve_loop_phase_duration_seconds_bucket[1m]))) > 0";

  std::set<std::string> answered;
  const auto every_phase_has_a_p99 = [&] {
    for (const std::string& target : mixed_targets()) get(target);
    if (!accepts_connections(port)) return false;
    const response reply = http_client(port).get("/api/v1/query?query=" + percent_encode(query));
    if (reply.status != 200) return false;
    for (const auto& [path, value] : parse_json(reply.body)) {
      if (path.ends_with(".metric.phase")) answered.insert(value);
    }
    return answered == phases();
  };
  EXPECT_TRUE(eventually(every_phase_has_a_p99, 60s))
      << ::testing::PrintToString(answered) << prometheus.errors();
}

TEST_F(monitoring, an_idle_loop_accounts_for_its_time_and_shows_no_lag) {
  const scrape counted = expect_phases_to_add_up();
  EXPECT_GT(counted.value("loop_phase_duration_seconds_sum", {{"phase", "idle"}}), 4.5);
  EXPECT_LT(counted.share_above("loop_lag_seconds", 0.001), 0.5);
}

TEST_F(monitoring, a_busy_loop_accounts_for_its_time) {
  background_load load(server().port(), mixed_targets());
  const scrape counted = expect_phases_to_add_up();
  EXPECT_THAT(load.finish(), IsEmpty());
  for (const char* phase : {"pending", "poll", "check"}) {
    EXPECT_GT(counted.value("loop_phase_duration_seconds_sum", {{"phase", phase}}), 0.001) << phase;
  }
}

TEST_F(monitoring, lag_shows_the_share_of_time_that_the_process_was_stopped) {
  const scrape before = server().metrics();
  const stopwatch whole;
  server().signal(SIGSTOP);
  std::this_thread::sleep_for(1s);
  server().signal(SIGCONT);
  const double stopped = whole.seconds();
  std::this_thread::sleep_for(1s);

  // An event arriving in all but the last tenth of a second of the stop waits longer than that.
  const double expected_share = (stopped - 0.1) / whole.seconds();
  EXPECT_NEAR(server().metrics().since(before).share_above("loop_lag_seconds", 0.1), expected_share,
              0.15);
}

}  // namespace
}  // namespace loopserve::testing
