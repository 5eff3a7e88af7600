#include "tests/e2e/privileged/volume_test.hpp"
#include "tests/support/http2_client.hpp"

namespace loopserve::testing {
namespace {

using http2_streams = volume_test;

TEST_F(http2_streams, on_hung_storage_hold_up_no_other) {
  const std::string content = random_bytes(2 * mib);
  volume_controller& volume = mount("volume");
  for (int i = 0; i < 8; ++i) volume.backing().write("large" + std::to_string(i), content);
  volume.backing().write("small", "small");
  root().write("local", content);
  speak(protocol::h2);
  start();
  http2_client client(open_wire(server().port(), protocol::h2), {1, gib, false});
  std::vector<int> held_up;
  for (int i = 0; i < 8; ++i) {
    const int id =
        held_up.emplace_back(client.submit({.target = "/volume/large" + std::to_string(i)}));
    client.read_until([&] { return client.at(id).has_head; });
  }

  volume.hang("read");
  for (const int id : held_up) client.widen(id, content.size());
  const int small = client.submit({.target = "/volume/small"});
  const int local = client.submit({.target = "/local"});
  client.flush();
  for (const int id : {small, local}) client.widen(id, content.size());
  EXPECT_TRUE(delivers(client.finish(local), content));
  EXPECT_FALSE(client.at(small).has_head);

  volume.heal();
  EXPECT_TRUE(delivers(client.finish(small), "small"));
  for (const int id : held_up) EXPECT_TRUE(delivers(client.finish(id), content));
}

}  // namespace
}  // namespace loopserve::testing
