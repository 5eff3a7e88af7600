#include "server/admin/stall_report.hpp"

#include <gmock/gmock.h>

namespace loopserve::admin {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(stall_report, names_the_request_without_its_query_or_its_control_characters) {
  const stall record{.subject = "/a\nb.css?key=secret", .stack = {"inner", "outer"}};
  for (const std::string& text :
       {stalls_as_json({record}), stalls_as_text({record}), *stall_log_filter{}.line_for(record)}) {
    EXPECT_THAT(text, AllOf(HasSubstr("b.css"), HasSubstr("outer"), Not(HasSubstr("secret")),
                            Not(HasSubstr("a\nb"))));
  }
}

TEST(stall_report, logs_a_burst_and_then_counts_what_it_leaves_out) {
  stall_log_filter filter;
  stall record{.begin = time_point{1h}, .duration = 30ms, .cause = stall_cause::starved};
  int lines = 0;
  for (int i = 0; i < 100; ++i) lines += filter.line_for(record) ? 1 : 0;
  EXPECT_EQ(lines, 10);

  record.begin += 10s;
  EXPECT_THAT(filter.line_for(record).value_or(""), HasSubstr("90 more with this cause"));
  EXPECT_FALSE(filter.line_for(record));

  stall other = record;
  other.cause = stall_cause::blocked;
  EXPECT_TRUE(filter.line_for(other));
  record.duration = 1s;
  EXPECT_TRUE(filter.line_for(record));
}

}  // namespace
}  // namespace loopserve::admin
