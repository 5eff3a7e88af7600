#include "server/http/conditions.hpp"

#include <gtest/gtest.h>

namespace loopserve::http {
namespace {

constexpr date noon{std::chrono::seconds{1'700'049'600}};
constexpr std::string_view at_noon = "Wed, 15 Nov 2023 12:00:00 GMT";
constexpr std::string_view before_noon = "Wed, 15 Nov 2023 11:59:59 GMT";

precondition given(std::initializer_list<std::pair<field, std::string_view>> fields,
                   date proven_from = noon) {
  request asked;
  for (const auto& [which, value] : fields) asked[which] = value;
  return evaluate_preconditions(asked, {R"("v2")", noon, proven_from});
}

TEST(date, is_written_in_one_form_and_read_in_three) {
  std::string text = "left over";
  format_date(noon, text);
  EXPECT_EQ(text, at_noon);
  EXPECT_EQ(parse_date(at_noon), noon);
  EXPECT_EQ(parse_date("Wednesday, 15-Nov-23 12:00:00 GMT"), noon);
  EXPECT_EQ(parse_date("Sun Nov  5 12:00:00 2023"), noon - std::chrono::days{10});
  for (const auto* bad : {"", "noon", "Thu, 31 Nov 2023 12:00:00 GMT", "Wed, 15 Nov 2023 12:00:00",
                          "Wed, 15 Nov 2023 12:00:00 GMT; length=1"}) {
    EXPECT_EQ(parse_date(bad), std::nullopt) << bad;
  }
}

TEST(preconditions, compare_tags_weakly_for_caches_and_strongly_otherwise) {
  EXPECT_EQ(given({}), precondition::proceed);
  EXPECT_EQ(given({{field::if_none_match, R"("v1", W/"v2")"}}), precondition::not_modified);
  EXPECT_EQ(given({{field::if_none_match, "*"}}), precondition::not_modified);
  EXPECT_EQ(given({{field::if_none_match, R"("v22")"}}), precondition::proceed);
  EXPECT_EQ(given({{field::if_match, R"("v1","v2")"}}), precondition::proceed);
  EXPECT_EQ(given({{field::if_match, R"(W/"v2")"}}), precondition::failed);
}

TEST(preconditions, let_tags_overrule_dates) {
  EXPECT_EQ(given({{field::if_modified_since, at_noon}}), precondition::not_modified);
  EXPECT_EQ(given({{field::if_modified_since, before_noon}}), precondition::proceed);
  EXPECT_EQ(given({{field::if_modified_since, at_noon}, {field::if_none_match, R"("v1")"}}),
            precondition::proceed);
  EXPECT_EQ(given({{field::if_unmodified_since, before_noon}}), precondition::failed);
  EXPECT_EQ(given({{field::if_unmodified_since, before_noon}, {field::if_match, "*"}}),
            precondition::proceed);
}

TEST(preconditions, ignore_a_date_that_proves_nothing) {
  const date later = noon + std::chrono::hours{1};
  EXPECT_EQ(given({{field::if_modified_since, at_noon}}, later), precondition::proceed);
  EXPECT_FALSE(range_is_current(at_noon, {R"("v2")", noon, later}));
}

TEST(preconditions, ignore_the_date_of_a_version_that_was_rolled_back) {
  const validators restored{
      R"("v1")", noon - std::chrono::hours{1}, {}, noon + std::chrono::hours{1}};
  request asked;
  asked[field::if_modified_since] = at_noon;
  EXPECT_EQ(evaluate_preconditions(asked, restored), precondition::proceed);
  asked[field::if_modified_since] = "Wed, 15 Nov 2023 11:00:00 GMT";
  EXPECT_EQ(evaluate_preconditions(asked, restored), precondition::not_modified);
  asked[field::if_unmodified_since] = at_noon;
  EXPECT_EQ(evaluate_preconditions(asked, restored), precondition::failed);
}

TEST(if_range, needs_an_exact_match) {
  const validators current{R"("v2")", noon, noon};
  EXPECT_TRUE(range_is_current(R"("v2")", current));
  EXPECT_TRUE(range_is_current(at_noon, current));
  EXPECT_FALSE(range_is_current(R"(W/"v2")", current));
  EXPECT_FALSE(range_is_current("Wed, 15 Nov 2023 12:00:01 GMT", current));
}

}  // namespace
}  // namespace loopserve::http
