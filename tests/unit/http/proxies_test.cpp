#include "server/http/proxies.hpp"

#include <gtest/gtest.h>

namespace loopserve::http {
namespace {

std::string client_behind(std::string_view peer, std::string_view hops) {
  request asked{.peer = parse_address(peer).value()};
  asked[field::forwarded_for] = hops;
  return client_of(asked, {{parse_address("192.0.2.128").value(), 96 + 25},
                           {parse_address("2001:db8::").value(), 64}})
      .to_string();
}

TEST(client_of, believes_only_what_trusted_proxies_added) {
  EXPECT_EQ(client_behind("192.0.2.127", "203.0.113.9"), "192.0.2.127");
  EXPECT_EQ(client_behind("192.0.2.200", "203.0.113.9"), "203.0.113.9");
  EXPECT_EQ(client_behind("192.0.2.200", "198.51.100.1, 203.0.113.9:4711, 2001:db8::7"),
            "203.0.113.9");
  EXPECT_EQ(client_behind("2001:db8::1", "[2001:db8:1::2]:443"), "2001:db8:1::2");
  EXPECT_EQ(client_behind("192.0.2.200", "203.0.113.9, unknown"), "192.0.2.200");
  EXPECT_EQ(client_behind("192.0.2.200", ""), "192.0.2.200");
}

}  // namespace
}  // namespace loopserve::http
