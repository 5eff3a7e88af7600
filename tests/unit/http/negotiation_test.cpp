#include "server/http/negotiation.hpp"

#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace loopserve::http {
namespace {

std::string weights_of(std::string_view header) {
  const accepted_codings accepted{header};
  return fmt::format("{} {} {}", accepted.weight(coding::zstd), accepted.weight(coding::brotli),
                     accepted.weight(coding::gzip));
}

TEST(accept_encoding, reads_names_weights_and_wildcards) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"gzip, deflate, br, zstd", "1000 1000 1000"},
      {"GZIP ; Q=0.5,br;q=0.125", "0 125 500"},
      {"x-gzip", "0 0 1000"},
      {"*", "1000 1000 1000"},
      {"*, br;q=0", "1000 0 1000"},
      {"gzip;q=0.5, identity", "0 0 0"},
      {"gzip;q=high, br;q=2, zstd;q=1.0", "1000 0 0"},
      {"gzipped, ,;", "0 0 0"},
  };
  for (const auto& [header, expected] : cases) EXPECT_EQ(weights_of(header), expected) << header;
}

TEST(accept_encoding, never_offers_what_the_client_ranks_below_the_plain_file) {
  std::mt19937 random{7};
  std::array<std::string, 6> names{"zstd", "br", "gzip", "identity", "*", "deflate"};
  for (int round = 0; round < 5000; ++round) {
    std::ranges::shuffle(names, random);
    std::map<std::string, unsigned> given;
    std::string header;
    for (auto count = random() % 7; count > 0; --count) {
      const auto weight = static_cast<unsigned>(random() % 5 * 250);
      given[names[count - 1]] = weight;
      header += fmt::format("{};q={}, ", names[count - 1], weight / 1000.0);
    }
    const auto rank = [&](const std::string& name) {
      return given[given.contains(name) ? name : "*"];
    };
    const accepted_codings accepted{header};
    unsigned best = 0;
    for (const coding each : all_codings) {
      const unsigned wanted = rank(std::string{to_string(each)});
      ASSERT_EQ(accepted.weight(each), wanted < rank("identity") ? 0 : wanted) << header;
      best = std::max(best, accepted.weight(each));
    }
    ASSERT_EQ(accepted.best_below(1001), best) << header;
  }
}

TEST(accept, counts_only_types_that_are_named) {
  EXPECT_EQ(named_weight("text/html,application/xml;q=0.9,*/*;q=0.8", "text/html"), 1000U);
  EXPECT_EQ(named_weight("Application/JSON;charset=utf-8;q=0.3", "application/json"), 300U);
  EXPECT_EQ(named_weight("*/*", "text/html"), 0U);
}

}  // namespace
}  // namespace loopserve::http
