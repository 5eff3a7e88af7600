#include "server/http/range.hpp"

#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace loopserve::http {
namespace {

std::string selected(std::string_view header, std::uint64_t size) {
  const auto [what, too_many, parts] = select_ranges(header, size);
  if (what == range_selection::kind::unsatisfiable) return "416";
  if (what == range_selection::kind::whole) return fmt::format("all {}", size);
  std::string text;
  for (const byte_range part : parts) text += fmt::format(" {}+{}", part.offset, part.length);
  return text.substr(1);
}

TEST(range, selects_or_ignores) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"bytes=0-0", "0+1"},
      {"bytes=50-99999", "50+486"},
      {"Bytes= 535-", "535+1"},
      {"bytes=-36", "500+36"},
      {"bytes=-9999", "0+536"},
      {"bytes=1-99999999999999999999999", "1+535"},
      {"bytes=536-", "416"},
      {"bytes=99999999999999999999999-", "416"},
      {"bytes=-0", "416"},
      {"", "all 536"},
      {"bytes=5-4", "all 536"},
      {"bytes=-", "all 536"},
      {"bytes=+1-2", "all 536"},
      {"bytes=4-5, ,1-2,900-", "4+2 1+2"},
      {"bytes=0-9,20-29,5-24", "0+30"},
      {"bytes=1-2,x", "all 536"},
      {"bytes=", "all 536"},
      {"lines=1-2", "all 536"},
  };
  for (const auto& [header, expected] : cases) EXPECT_EQ(selected(header, 536), expected) << header;
  EXPECT_EQ(selected("bytes=0-", 0), "all 0");
}

TEST(range, selects_each_byte_that_was_asked_for_exactly_once) {
  std::mt19937 random{2};
  for (int round = 0; round < 5000; ++round) {
    const std::size_t size = random() % 60 + 1;
    std::vector<int> wanted(size);
    std::string header = "bytes=";
    for (auto count = random() % 5 + 1; count > 0; --count) {
      const std::size_t a = random() % 70;
      const std::size_t b = a + random() % 20;
      const auto form = random() % 4;
      header += form == 0   ? fmt::format("-{},", a)
                : form == 1 ? fmt::format("{}-,", a)
                            : fmt::format("{}-{},", a, b);
      for (std::size_t at = 0; at < size; ++at) {
        if (form == 0 ? at + a >= size : at >= a && (form == 1 || at <= b)) wanted[at] = 1;
      }
    }
    std::vector<int> sent(size);
    for (const byte_range part : select_ranges(header, size).parts) {
      for (std::size_t at = part.offset; at < part.end(); ++at) ++sent.at(at);
    }
    ASSERT_EQ(sent, wanted) << header << " of " << size;
  }
}

TEST(range, ignores_too_many) {
  std::string header = "bytes=0-0";
  for (std::size_t count = 1; count < most_ranges; ++count) header += ",0-0";
  EXPECT_EQ(selected(header, 9), "0+1");
  EXPECT_EQ(selected(header + ",0-0", 9), "all 9");
}

}  // namespace
}  // namespace loopserve::http
