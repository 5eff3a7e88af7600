#include "server/storage/date_history.hpp"

#include <gtest/gtest.h>

namespace loopserve::storage {
namespace {

using namespace std::chrono_literals;

constexpr http::date built{1'700'000'000s};
constexpr http::date today = built + 1000h;

http::date proven_from(date_history& history, const std::string& etag, http::date modified) {
  http::validators version{etag, modified};
  history.judge("a", version, today);
  EXPECT_LE(version.modified, today);
  return version.proven_from;
}

TEST(date_history, trusts_a_date_that_follows_the_content) {
  date_history history;
  EXPECT_EQ(proven_from(history, "1", built), built);
  EXPECT_EQ(proven_from(history, "1", built), built);
  EXPECT_EQ(proven_from(history, "2", built + 1s), built + 1s);
}

TEST(date_history, distrusts_a_date_that_stood_still_or_went_back) {
  for (const http::date second : {built, built - 1h}) {
    date_history history;
    proven_from(history, "1", built);
    EXPECT_GT(proven_from(history, "2", second), today);
    EXPECT_GT(proven_from(history, "2", second), today);
  }
}

TEST(date_history, distrusts_the_date_of_a_replaced_version_that_was_a_second_ahead) {
  date_history history;
  http::validators ahead{"1", today + 1s};
  history.judge("a", ahead, today);
  EXPECT_GT(proven_from(history, "2", built), ahead.modified);
}

TEST(date_history, distrusts_stamped_and_future_dates) {
  date_history history;
  EXPECT_GT(proven_from(history, "1", http::date{1s}), today);
  EXPECT_GT(proven_from(history, "1", today + 1h), today);
}

}  // namespace
}  // namespace loopserve::storage
