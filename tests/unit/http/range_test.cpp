#include "server/http/range.hpp"

#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace loopserve::http {
namespace {

std::string selected(std::string_view header, std::uint64_t size) {
  const auto [what, bytes] = select_range(header, size);
  if (what == range_selection::kind::unsatisfiable) return "416";
  if (what == range_selection::kind::whole) return fmt::format("all {}", bytes.length);
  return fmt::format("{}+{}", bytes.offset, bytes.length);
}

TEST(range, selects_or_ignores) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"bytes=0-0", "0+1"},      {"bytes=50-99999", "50+486"},
      {"Bytes= 535-", "535+1"},  {"bytes=-36", "500+36"},
      {"bytes=-9999", "0+536"},  {"bytes=1-99999999999999999999999", "1+535"},
      {"bytes=536-", "416"},     {"bytes=99999999999999999999999-", "416"},
      {"bytes=-0", "416"},       {"", "all 536"},
      {"bytes=5-4", "all 536"},  {"bytes=-", "all 536"},
      {"bytes=+1-2", "all 536"}, {"bytes=1-2,4-5", "all 536"},
      {"lines=1-2", "all 536"},
  };
  for (const auto& [header, expected] : cases) EXPECT_EQ(selected(header, 536), expected) << header;
  EXPECT_EQ(selected("bytes=0-", 0), "all 0");
}

TEST(range, never_reaches_outside_the_file) {
  std::mt19937 random{2};
  int partial = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string header = "bytes=";
    for (auto count = random() % 6; count > 0; --count) header += "0159--, "[random() % 8];
    const std::uint64_t size = random() % 200;
    const auto [what, bytes] = select_range(header, size);
    ASSERT_LE(bytes.offset + bytes.length, size) << header;
    if (what != range_selection::kind::partial) continue;
    ASSERT_GT(bytes.length, 0U) << header;
    ++partial;
  }
  EXPECT_GT(partial, 1000);
}

}  // namespace
}  // namespace loopserve::http
