#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

using listings_beside_a_hung_volume = volume_test;

TEST_F(listings_beside_a_hung_volume, show_its_mount_point_without_touching_it) {
  volume_controller& volume = mount("volume");
  start({"--listing"});
  volume.hang("lookup,getattr");
  EXPECT_THAT(get("/", {{"Accept", "application/json"}}).body,
              HasSubstr(R"("href":"volume/","type":"folder"})"));
}

TEST_F(listings_beside_a_hung_volume, lose_one_thread_at_most_to_links_into_it) {
  constexpr std::size_t count = 40;
  volume_controller& volume = mount("volume");
  volume.backing().write("film", "12345");
  root().write("links/local", "local");
  root().link("links/film", "../volume/film");
  start({"--listing", "--disk-timeout", "2s"});
  EXPECT_THAT(get("/links/").body, HasSubstr("film</a><td>5 B"));

  volume.hang("lookup,getattr");
  for (http_client& client : request_each("/links/", std::vector<std::string>(count))) {
    EXPECT_TRUE(asks_to_retry(client.receive()));
  }
  EXPECT_EQ(server().await_metric(1, "pool_busy_threads"), 1);
  EXPECT_TRUE(delivers(get("/links/local"), "local"));

  volume.heal();
  EXPECT_TRUE(eventually([&] { return get("/links/").status == 200; }));
}

}  // namespace
}  // namespace loopserve::testing
