#include "tests/e2e/diagnosis/asking.hpp"
#include "tests/e2e/diagnosis/flood.hpp"
#include "tests/e2e/privileged/volume_test.hpp"
#include "tests/support/background_load.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

using the_doctor = daemon_test;
using privileged_doctor = volume_test;

TEST_F(the_doctor, finds_nothing_in_a_healthy_loaded_run) {
  root().write("page", random_bytes(4 * kib));
  write_settled("large", random_bytes(4 * mib));
  start({"--access-log=json"});
  background_load pages(server().port(), {"/page", "/missing"});
  background_load downloads(server().port(), {"/large"}, 6);
  std::this_thread::sleep_for(3200ms);

  const process_result told = ask(server(), {"doctor"});
  EXPECT_EQ(told.status, 0);
  EXPECT_THAT(told.output, StartsWith("All is well"));
  EXPECT_EQ(parse_json(ask(server(), {"doctor", "--json"}).output).at("healthy"), "true");
  EXPECT_THAT(pages.finish(), IsEmpty());
  EXPECT_THAT(downloads.finish(), IsEmpty());
  EXPECT_GT(pages.requests(), 100U);

  const scrape after = server().metrics();
  EXPECT_THAT(after.label_values("doctor_findings", "kind"), SizeIs(13));
  EXPECT_EQ(after.value("doctor_findings"), 0);
  EXPECT_THAT(server().errors(), Not(HasSubstr("doctor:")));
  for (const flat_json& each : stalls_of(server())) {
    EXPECT_EQ(each.at("cause"), "starved") << ::testing::PrintToString(each);
  }
}

TEST_F(the_doctor, finds_a_saturated_loop) {
  write_settled("page", "page");
  start();
  get_cached("/page");
  const std::jthread load(flood, server().port(), 200);
  // In the log first, which shows that nobody has to ask.
  ASSERT_TRUE(server().logs("doctor: saturated_loop began"));
  EXPECT_THAT(await_finding(server(), "saturated_loop"), HasSubstr("http.answer"));
}

TEST_F(the_doctor, finds_a_cache_too_small) {
  constexpr int files = 48;
  for (int i = 0; i < files; ++i) write_settled(std::to_string(i), random_bytes(8 * kib));
  start({"--cache-size", "256KiB"});
  http_client client = connect();
  for (int i = 0; i < files * 20; ++i) client.get('/' + std::to_string(i % files));
  EXPECT_THAT(await_finding(server(), "cache_too_small"), HasSubstr("0.25 MiB cache"));
}

TEST_F(the_doctor, finds_clients_that_do_not_read) {
  write_settled("large", std::string(unbufferable_size, 'x'));
  start();
  std::vector<http_client> clients;
  clients.reserve(6);
  for (int i = 0; i < 6; ++i) clients.push_back(begin_download("/large"));
  EXPECT_THAT(await_finding(server(), "slow_clients"), HasSubstr("6 responses waited"));
}

TEST_F(the_doctor, finds_clients_that_do_not_finish_asking) {
  start({"--head-timeout", "200ms"});
  std::vector<tcp_stream> clients;
  for (int i = 0; i < 5; ++i) clients.emplace_back(server().port()).send("GET / HT");
  EXPECT_THAT(await_finding(server(), "slow_clients"), HasSubstr("5 clients were cut off"));
}

TEST_F(the_doctor, finds_descriptors_running_out) {
  start();
  limit_descriptors(server().pid(), 200);
  EXPECT_FALSE(doctor_finds(server(), "descriptors_running_out"));
  std::vector<http_client> clients;
  for (auto open = open_descriptors(server().pid()).size(); open < 170; ++open) {
    clients.push_back(connect());
  }
  EXPECT_THAT(await_finding(server(), "descriptors_running_out"), HasSubstr("of 200 descriptors"));
}

TEST_F(the_doctor, finds_the_connection_limit_only_once_it_costs_a_request) {
  root().write("page", "page");
  write_settled("large", std::string(unbufferable_size, 'x'));
  start({"--max-connections", "1"});
  http_client idle = connect();
  ASSERT_TRUE(delivers(idle.get("/page"), "page"));
  const http_client download = begin_download("/large");
  ASSERT_EQ(server().metric("evicted_connections_total"), 1);
  EXPECT_FALSE(doctor_finds(server(), "connection_limit"));

  ASSERT_EQ(get("/page").status, 503);
  EXPECT_EQ(await_finding(server(), "connection_limit"), "1 request got a 503");
  EXPECT_FALSE(doctor_finds(server(), "memory_limit"));
}

TEST_F(the_doctor, finds_a_log_reader_that_lags) {
  root().write("page", "page");
  launch({.arguments = {root().path()}, .pipe_stdout = true});
  http_client client = connect();
  const std::string bulk(2000, 'x');
  for (int i = 0; i < 1500; ++i) client.get("/page", {{"User-Agent", bulk}, {"Referer", bulk}});
  EXPECT_THAT(await_finding(server(), "log_reader_lags"), HasSubstr("access log"));
  server().close_stdout();
}

TEST_F(privileged_doctor, finds_slow_storage_and_names_the_mount_and_the_operation) {
  volume_controller& volume = mount("slow");
  const auto names = write_spread(volume.backing(), 8);
  start();
  volume.delay("open", 40ms);
  for (http_client& client : request_each("/slow/", names)) client.receive();

  EXPECT_THAT(await_finding(server(), "slow_storage"),
              HasSubstr("open on mount " + (root() / "slow").string()));
  EXPECT_FALSE(doctor_finds(server(), "hung_storage"));
}

TEST_F(privileged_doctor, finds_hung_storage) {
  volume_controller& volume = mount("hung");
  volume.backing().write("page", "page");
  start({"--disk-timeout", "300ms"});
  volume.hang("open");
  EXPECT_EQ(get("/hung/page").status, 503);

  EXPECT_THAT(await_finding(server(), "hung_storage"),
              AllOf(HasSubstr((root() / "hung").string()), HasSubstr("still not answering")));
  EXPECT_EQ(ask(server(), {"health"}).status, 0) << "a restart would not help";
}

TEST_F(privileged_doctor, finds_a_pool_at_its_bound) {
  volume_controller& volume = mount("busy");
  const auto names = write_spread(volume.backing(), 140);
  start();
  volume.hang("open");
  const auto clients = request_each("/busy/", names);

  EXPECT_THAT(await_finding(server(), "pool_at_bound"),
              HasSubstr("all 128 threads for " + (root() / "busy").string()));
}

}  // namespace
}  // namespace loopserve::testing
