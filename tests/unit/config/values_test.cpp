#include "config/values.hpp"

#include "tests/unit/config/fixtures.hpp"

namespace loopserve::config {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

template <class Value>
std::string refusal_of(std::string_view text) {
  return refusal([&] { Value::parse(text); });
}

TEST(duration_value, reads_units_fractions_and_sums) {
  EXPECT_EQ(duration_value::parse("250ms"), 250ms);
  EXPECT_EQ(duration_value::parse("1.1s"), 1100ms);
  EXPECT_EQ(duration_value::parse("1m30s"), 90s);
  EXPECT_EQ(duration_value::parse(" 2 H\r"), 2h);
  EXPECT_EQ(duration_value::parse("0"), 0s);
}

TEST(duration_value, does_not_guess_a_unit) {
  EXPECT_EQ(refusal_of<duration_value>("10"), "10 has no unit; write 10s or 10ms");
}

TEST(duration_value, refuses_what_is_not_a_duration) {
  for (const auto* text : {"", "s", "-1s", "1.2.3s", "1m30", "1e3s", "1,5s", "nans", "a\nb"}) {
    EXPECT_THAT(refusal_of<duration_value>(text), HasSubstr("is not a duration")) << text;
  }
}

TEST(duration_value, refuses_what_it_cannot_hold) {
  EXPECT_THAT(refusal_of<duration_value>("99999999999999999999h"), HasSubstr("at most 8760h"));
  EXPECT_THAT(refusal_of<duration_value>("0.2ms"), HasSubstr("at least 1ms"));
}

TEST(duration_value, prints_the_largest_whole_unit) {
  EXPECT_EQ(duration_value::format(0s), "0s");
  EXPECT_EQ(duration_value::format(1500ms), "1500ms");
  EXPECT_EQ(duration_value::format(75s), "75s");
  EXPECT_EQ(duration_value::format(120min), "2h");
}

TEST(timeout_value, refuses_zero) {
  EXPECT_THAT(refusal_of<timeout_value>("0s"), HasSubstr("would expire at once"));
  EXPECT_EQ(timeout_value::parse("1ms"), 1ms);
}

TEST(origin_value, refuses_a_scheme_that_no_browser_could_send) {
  for (const auto* text : {"*://example.org", "://example.org", "h\nttps://example.org"}) {
    EXPECT_THAT(refusal_of<origin_value>(text), HasSubstr("is not an origin")) << text;
  }
  EXPECT_EQ(origin_value::parse("chrome-extension://abc"), "chrome-extension://abc");
}

TEST(size_value, reads_binary_and_decimal_units) {
  EXPECT_EQ(size_value::parse("0"), 0U);
  EXPECT_EQ(size_value::parse("4096"), 4096U);
  EXPECT_EQ(size_value::parse("1.5GiB"), 1'610'612'736U);
  EXPECT_EQ(size_value::parse("64Mi"), 67'108'864U);
  EXPECT_EQ(size_value::parse("64m"), 67'108'864U);
  EXPECT_EQ(size_value::parse("64 MB"), 64'000'000U);
}

TEST(size_value, refuses_what_is_not_a_size) {
  for (const auto* text : {"", "MiB", "-1", "1GiB2", "25%", "1,000"}) {
    EXPECT_THAT(refusal_of<size_value>(text), HasSubstr("is not a size")) << text;
  }
  EXPECT_THAT(refusal_of<size_value>("99999999TiB"), HasSubstr("too large"));
}

TEST(size_value, prints_the_largest_whole_unit) {
  EXPECT_EQ(size_value::format(0), "0");
  EXPECT_EQ(size_value::format(1000), "1000B");
  EXPECT_EQ(size_value::format(1'610'612'736), "1536MiB");
}

TEST(endpoint_value, reads_each_form_of_address) {
  EXPECT_EQ(endpoint_value::parse("127.0.0.2:80"), (endpoint{"127.0.0.2", 80}));
  EXPECT_EQ(endpoint_value::parse("localhost:0"), (endpoint{"127.0.0.1", 0}));
  EXPECT_EQ(endpoint_value::parse(":65535"), (endpoint{"0.0.0.0", 65535}));
  EXPECT_EQ(endpoint_value::parse("[::1]:8080"), (endpoint{"::1", 8080}));
}

TEST(endpoint_value, says_which_part_is_wrong) {
  EXPECT_THAT(refusal_of<endpoint_value>("8080"), HasSubstr("write 127.0.0.1:8080"));
  EXPECT_THAT(refusal_of<endpoint_value>("127.0.0.1"), HasSubstr("has no port"));
  EXPECT_THAT(refusal_of<endpoint_value>("[::1]"), HasSubstr("has no port"));
  EXPECT_THAT(refusal_of<endpoint_value>("::1:80"), HasSubstr("write [::1]:PORT"));
  EXPECT_THAT(refusal_of<endpoint_value>(":65536"), HasSubstr("is not a port"));
  EXPECT_THAT(refusal_of<endpoint_value>(":80x"), HasSubstr("is not a port"));
  EXPECT_THAT(refusal_of<endpoint_value>("files.test:80"), HasSubstr("is not an IP address"));
}

TEST(endpoint_value, prints_brackets_around_ipv6_only) {
  EXPECT_EQ(to_string({"::", 80}), "[::]:80");
  EXPECT_EQ(to_string({"0.0.0.0", 80}), "0.0.0.0:80");
}

TEST(switch_value, reads_the_usual_words) {
  for (const auto* text : {"true", "Yes", "ON", "1"}) EXPECT_TRUE(switch_value::parse(text));
  for (const auto* text : {"False", "no", "off", "0"}) EXPECT_FALSE(switch_value::parse(text));
  EXPECT_THAT(refusal_of<switch_value>("maybe"), HasSubstr("use true or false"));
}

TEST(path_value, refuses_a_nul_that_would_cut_the_path_short) {
  EXPECT_THAT(refusal_of<path_value>({"/a\0b", 4}), HasSubstr("NUL"));
}

}  // namespace
}  // namespace loopserve::config
