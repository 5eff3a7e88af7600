#include "tests/support/daemon_test.hpp"
#include "tests/support/json.hpp"

namespace loopserve::testing {
namespace {

class access_log : public daemon_test {
 protected:
  void SetUp() override { root().write("page", "hello"); }

  /// Stops the daemon, and returns every line that it logged.
  std::vector<std::string> final_lines() {
    stop();
    return lines_of(server().output());
  }

  flat_json only_record() {
    const std::vector<std::string> lines = final_lines();
    EXPECT_THAT(lines, SizeIs(1));
    return parse_json(lines.at(0));
  }

  /// Keeps requesting until the unread pipe and the daemon's own queue are both full.
  std::size_t overflow_the_log() {
    http_client client = connect();
    const header_list bulky{{"User-Agent", std::string(400, 'u')}};
    std::size_t requests = 0;
    while (server().metric("log_dropped_lines_total", {{"log", "access"}}) == 0) {
      if (requests > 200'000) throw std::runtime_error("the log's queue has no bound");
      for (int i = 0; i < 1000; ++i, ++requests) EXPECT_EQ(client.get("/page", bulky).status, 200);
    }
    return requests;
  }
};

TEST_F(access_log, is_json_on_stdout_by_default) {
  launch({.arguments = {root().path()}});
  get("/page", {{"Referer", "https://example.org/from"}, {"User-Agent", "tester/1.0"}});
  server().admin_get("/metrics");
  ASSERT_TRUE(eventually([&] { return !server().output().empty(); })) << "without being stopped";

  flat_json record = only_record();
  EXPECT_THAT(record["time"], ::testing::ContainsRegex("^20[0-9]{2}-[0-9]{2}-[0-9]{2}T[0-9:]{8}"));
  EXPECT_THAT(std::stod(record["duration_seconds"]), AllOf(Ge(0), Le(15)));
  EXPECT_THAT(record["client"], StartsWith("127.0.0.1"));
  EXPECT_THAT(record["protocol"], StartsWith("HTTP/"));
  EXPECT_EQ(record["method"], "GET");
  EXPECT_EQ(record["path"], "/page");
  EXPECT_EQ(record["status"], "200");
  EXPECT_EQ(record["bytes"], "5");
  EXPECT_EQ(record["referer"], "https://example.org/from");
  EXPECT_EQ(record["user_agent"], "tester/1.0");
  EXPECT_FALSE(record.contains("aborted"));
}

TEST_F(access_log, can_be_in_the_combined_format) {
  start({"--access-log", "combined"});
  get("/page", {{"User-Agent", "tester/1.0"}});
  EXPECT_THAT(final_lines(),
              ::testing::ElementsAre(::testing::MatchesRegex(
                  R"(127\.0\.0\.1 - - \[[0-9]{2}/[A-Z][a-z]{2}/[0-9:]{13} [-+][0-9]{4}\] )"
                  R"("GET /page HTTP/[0-9.]+" 200 5 "-" "tester/1\.0")")));
}

TEST_F(access_log, can_be_off) {
  start({"--access-log", "off"});
  get("/page");
  EXPECT_THAT(final_lines(), IsEmpty());
}

TEST_F(access_log, leaves_out_queries_and_credentials) {
  for (const char* format : {"json", "combined"}) {
    start({"--access-log", format, "--log-level", "debug"});
    const header_list headers{{"Authorization", "Bearer hush"},
                              {"Cookie", "id=hush"},
                              {"Referer", "https://me:hush@example.org/from?key=hush#hush"}};
    get("/page?token=hush", headers);
    get("/%zz?token=hush", headers);
    get("http://me:hush@localhost/page?token=hush", headers);

    EXPECT_THAT(final_lines(), SizeIs(3)) << format;
    EXPECT_THAT(server().output(), HasSubstr("example.org/from"));
    EXPECT_THAT(server().output() + server().errors(), Not(HasSubstr("hush")));
  }
}

TEST_F(access_log, stays_one_valid_line_whatever_the_request_holds) {
  start({"--access-log", "json"});
  get("/a%0Ab%22%1B%FF", {{"User-Agent", "quote\" slash\\ tab\t latin1\xe9 end"}});
  flat_json record = only_record();
  EXPECT_EQ(record["status"], "404");
  EXPECT_THAT(record["user_agent"], StartsWith("quote\" slash\\ tab\t latin1"));
}

TEST_F(access_log, marks_an_aborted_transfer_with_the_bytes_that_were_sent) {
  write_settled("large", random_bytes(unbufferable_size));
  start({"--access-log", "json"});
  begin_download("/large");
  ASSERT_EQ(server().await_metric(1, "http_aborted_transfers_total"), 1);

  flat_json record = only_record();
  EXPECT_EQ(record["aborted"], "true");
  EXPECT_LT(std::stoull(record["bytes"]), unbufferable_size);
}

TEST_F(access_log, loses_no_line_at_exit) {
  start({"--access-log", "json"});
  http_client client = connect();
  for (int i = 0; i < 2000; ++i) client.get("/page");
  EXPECT_EQ(final_lines().size(), 2000U);
}

TEST_F(access_log, that_nobody_reads_holds_up_neither_service_nor_exit) {
  launch({.arguments = {root().path(), "--shutdown-grace", "1s"}, .pipe_stdout = true});
  overflow_the_log();
  EXPECT_TRUE(delivers(get("/page"), "hello"));

  stop();
  EXPECT_THAT(server().errors(), HasSubstr("dropped the access log's last "));
}

TEST_F(access_log, carries_on_with_whole_lines_when_its_reader_returns) {
  launch({.arguments = {root().path()}, .pipe_stdout = true});
  const std::size_t requests = overflow_the_log();
  ASSERT_EQ(server().await_metric(static_cast<double>(requests), "http_requests_total"), requests);

  const auto dropped = static_cast<std::size_t>(server().metric("log_dropped_lines_total"));
  for (std::size_t i = dropped; i < requests; ++i) {
    ASSERT_EQ(parse_json(server().read_line()).at("path"), "/page");
  }
  get("/afterwards");
  EXPECT_EQ(parse_json(server().read_line()).at("path"), "/afterwards");
}

}  // namespace
}  // namespace loopserve::testing
