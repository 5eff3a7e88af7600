#include "tests/e2e/diagnosis/asking.hpp"
#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

using request_split = daemon_test;
using privileged_request_split = volume_test;

double timing_seconds(const response& reply, const std::string& part) {
  const std::string header = reply.header("server-timing");
  const std::string label = part + ";dur=";
  return std::stod(header.substr(header.find(label) + label.size())) / 1000;
}

/// The access log and the list of the slowest must both blame `part`, for at least that long.
void expect_blamed(daemon_process& daemon, const std::string& path, const std::string& part,
                   double seconds) {
  ASSERT_TRUE(eventually([&] { return !lines_of(daemon.output(), path).empty(); }));
  const flat_json logged = parse_json(lines_of(daemon.output(), path).front());
  ASSERT_TRUE(
      eventually([&] { return !listed_at(daemon, "/debug/requests", "requests").empty(); }));
  const flat_json slowest = listed_at(daemon, "/debug/requests", "requests").at(0);
  for (const flat_json& record : {logged, slowest}) {
    SCOPED_TRACE(::testing::PrintToString(record));
    EXPECT_EQ(record.at("path"), path);
    EXPECT_GE(number_in(record, part), seconds);
    double sum = 0;
    for (const char* each :
         {"pool_wait_seconds", "disk_seconds", "loop_wait_seconds", "send_seconds"}) {
      sum += number_in(record, each);
      EXPECT_LE(number_in(record, each), number_in(record, part));
    }
    EXPECT_NEAR(sum, number_in(record, "duration_seconds"), 0.005);
  }
}

TEST_F(request_split, is_told_to_clients_only_if_asked_for) {
  root().write("page", "page");
  start();
  EXPECT_FALSE(get("/page").has("server-timing"));
}

TEST_F(request_split, blames_the_loop_for_a_request_that_arrived_during_a_stall) {
  root().write("page", "page");
  start({"--access-log=json", "--server-timing", "--drills"});
  post_drill(server(), "kind=sleep&phase=timers&ms=1000");
  ASSERT_TRUE(eventually([&] { return server().metric("loop_current_stall_seconds") > 0.1; }));

  const stopwatch waited;
  const double blamed = timing_seconds(get("/page"), "loop");
  EXPECT_NEAR(blamed, std::chrono::duration<double>{waited.elapsed()}.count(), 0.09);
  expect_blamed(server(), "/page", "loop_wait_seconds", 0.3);
}

TEST_F(request_split, blames_sending_for_a_client_that_pauses) {
  write_settled("large", std::string(unbufferable_size, 'x'));
  start({"--access-log=json"});
  http_client client = begin_download("/large?secret=1");
  std::this_thread::sleep_for(400ms);
  finish_download(client);
  expect_blamed(server(), "/large", "send_seconds", 0.3);
}

TEST_F(privileged_request_split, blames_the_disk_for_a_slow_open) {
  volume_controller& volume = mount("volume");
  volume.backing().write("page", "page");
  start({"--access-log=json", "--server-timing"});
  volume.delay("open", 300ms);

  EXPECT_GE(timing_seconds(get("/volume/page"), "disk"), 0.3);
  expect_blamed(server(), "/volume/page", "disk_seconds", 0.3);
}

TEST_F(privileged_request_split, blames_the_loop_for_a_stall_while_the_file_was_read) {
  volume_controller& volume = mount("volume");
  volume.backing().write("page", "page");
  start({"--access-log=json", "--server-timing", "--drills"});
  volume.hang("open");
  auto clients = request_each("/volume/", {"page"});
  ASSERT_TRUE(volume.holds_a_call());
  post_drill(server(), "kind=sleep&phase=check&ms=800");
  ASSERT_TRUE(eventually([&] { return server().metric("loop_current_stall_seconds") > 0; }));
  volume.heal();

  EXPECT_GE(timing_seconds(clients.front().receive(), "loop"), 0.4);
  expect_blamed(server(), "/volume/page", "loop_wait_seconds", 0.4);
}

}  // namespace
}  // namespace loopserve::testing
