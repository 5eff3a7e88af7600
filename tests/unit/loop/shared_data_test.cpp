#include <loopserve/text.hpp>

#include "history.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

TEST(text, json_strings_escape_what_they_must) {
  EXPECT_EQ(to_json_string("a\"b\\c\n\x7f"), R"("a\"b\\c\u000a\u007f")");
  EXPECT_EQ(to_json_string("é€😀"), "\"é€😀\"");
}

TEST(text, malformed_utf8_is_replaced_byte_by_byte) {
  for (const std::string_view bad : {"\xff", "\x80", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80",
                                     "\xf4\x90\x80\x80", "\xe2\x82"}) {
    std::string expected = "a";
    for (std::size_t i = 0; i < bad.size(); ++i) expected += "\xef\xbf\xbd";
    EXPECT_EQ(to_valid_utf8("a" + std::string{bad}), expected);
  }
}

TEST(published_text, keeps_every_length_up_to_its_capacity) {
  published_text shared;
  std::array<char, published_text::capacity> buffer{};
  std::string text;
  for (int i = 0; i < 120; ++i) {
    shared.set(text);
    EXPECT_EQ(shared.get(buffer), text.substr(0, published_text::capacity));
    text += static_cast<char>(100 + i);
  }
}

TEST(published_text, a_reader_never_sees_a_mixture) {
  published_text shared;
  const std::array texts{std::string(90, 'a'), std::string(90, 'b')};
  const std::jthread writer{[&](const std::stop_token& stop) {
    for (std::size_t i = 0; !stop.stop_requested(); ++i) shared.set(texts.at(i % 2));
  }};
  std::array<char, published_text::capacity> buffer{};
  for (const time_point until = clock::now() + 50ms; clock::now() < until;) {
    const std::string_view seen = shared.get(buffer);
    ASSERT_TRUE(seen.empty() || seen == texts[0] || seen == texts[1]) << seen;
  }
}

TEST(history, a_reader_gets_whole_consecutive_values_while_the_writer_laps_it) {
  using value = std::array<std::uint64_t, 4>;
  detail::history<value> ring{16};
  std::jthread writer{[&](const std::stop_token& stop) {
    for (std::uint64_t i = 0; i < 100 || !stop.stop_requested(); ++i) ring.append({i, i, i, i});
  }};
  for (const time_point until = clock::now() + 50ms; clock::now() < until;) {
    const std::vector<value> values = ring.read();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t expected = values[0][0] + i;
      ASSERT_EQ(values[i], (value{expected, expected, expected, expected}));
    }
  }
  writer = {};
  EXPECT_EQ(ring.read().size(), 15);
  EXPECT_EQ(ring.read().back()[0], ring.end() - 1);
}

}  // namespace
}  // namespace loopserve::testing
