#include <fcntl.h>
#include <unistd.h>

#include <deque>

#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

using descriptors = daemon_test;

TEST_F(descriptors, running_out_gives_503_and_is_not_remembered) {
  root().write("hot", "hot");
  root().write("cold", "cold");
  start();
  http_client client = connect();
  ASSERT_TRUE(delivers(client.get("/hot"), "hot"));

  const std::size_t usual_limit = limit_descriptors(server().pid(), 3);
  const response reply = client.get("/cold");
  limit_descriptors(server().pid(), usual_limit);

  EXPECT_TRUE(refuses(reply, 503));
  EXPECT_TRUE(reply.has("retry-after"));
  EXPECT_TRUE(delivers(get("/cold"), "cold"));
}

TEST_F(descriptors, running_out_neither_spins_nor_ends_the_listeners) {
  root().write("page", "page");
  start();
  const std::size_t usual_limit = limit_descriptors(server().pid(), 3);
  const double cpu_before = cpu_seconds(server().pid());

  const tcp_stream visitor(server().port());
  const http_client scraper(server().admin_port());
  std::this_thread::sleep_for(1s);
  EXPECT_LT(cpu_seconds(server().pid()) - cpu_before, 0.1);

  limit_descriptors(server().pid(), usual_limit);
  EXPECT_TRUE(delivers(get("/page"), "page"));
  EXPECT_EQ(server().admin_get("/healthz").status, 200);
  for (const char* port : {"main", "admin"}) {
    EXPECT_GT(server().metric("limit_reached_total", {{"limit", "descriptors"}, {"port", port}}), 0)
        << port;
  }
}

TEST_F(descriptors, suffice_for_a_burst_of_files_from_the_disk_whose_clients_come_and_go) {
  constexpr std::size_t count = 200;
  for (std::size_t i = 0; i < count; ++i) {
    const int file =
        ::open(root().write(std::to_string(i), random_bytes(20 * kib, i)).c_str(), O_RDONLY);
    ::fdatasync(file);
    ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    ::close(file);
  }
  start();
  const std::size_t at_rest = open_descriptors(server().pid()).size();

  std::deque<http_client> clients;
  for (std::size_t i = 0; i < count; ++i) clients.push_back(connect());
  EXPECT_EQ(get("/absent").status, 404);
  for (std::size_t i = 0; i < count; ++i) clients[i].send({.target = "/" + std::to_string(i)});
  while (clients.size() > count / 2) clients.pop_back();
  for (std::size_t i = 0; i < count / 2; ++i) {
    EXPECT_TRUE(delivers(clients[i].receive(), random_bytes(20 * kib, i))) << i;
  }
  clients.clear();
  EXPECT_TRUE(eventually([&] { return open_descriptors(server().pid()).size() <= at_rest; }));
}

TEST_F(descriptors, are_all_given_back) {
  root().write("docs/small", "small");
  write_settled("docs/large", random_bytes(streamed_size));
  root().link("link", root() / "docs/large");
  start();
  const std::size_t at_rest = open_descriptors(server().pid()).size();

  for (int round = 0; round < 30; ++round) {
    for (const char* target : {"/docs/small", "/docs/large", "/link", "/docs", "/docs/", "/no"}) {
      get(target);
      get(target, {{"If-None-Match", "*"}});
      get(target, {{"Range", "bytes=99999999-"}});
      connect().fetch({.method = "HEAD", .target = target});
      connect().send({.target = target});
    }
  }
  // A few may be opened on first use and kept; a leak would be at least one a round.
  EXPECT_TRUE(eventually([&] { return open_descriptors(server().pid()).size() < at_rest + 10; }))
      << ::testing::PrintToString(open_descriptors(server().pid()));
}

}  // namespace
}  // namespace loopserve::testing
