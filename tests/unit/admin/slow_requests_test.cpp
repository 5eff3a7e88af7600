#include "server/admin/slow_requests.hpp"

#include <thread>

#include <gmock/gmock.h>

namespace loopserve::admin {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

void serve_in(slow_requests& slowest, const std::string& target, std::chrono::nanoseconds total) {
  slowest.on_exchange({.method_text = "GET", .target = target}, {.status = 200, .total = total});
}

TEST(slowest_requests, are_the_ten_slowest_in_order) {
  slow_requests slowest;
  for (int i = 0; i < 100; ++i) {
    const int rank = i * 37 % 100;
    serve_in(slowest, "/took-" + std::to_string(rank) + "?secret", 1ms * rank);
  }
  const std::string listed = slowest.as_json();
  EXPECT_THAT(listed,
              AllOf(HasSubstr("took-90"), Not(HasSubstr("took-89")), Not(HasSubstr("secret"))));
  EXPECT_LT(listed.find("took-99"), listed.find("took-98"));
}

TEST(slowest_requests, make_room_for_faster_ones_when_they_are_old) {
  slow_requests slowest;
  for (int i = 0; i < 20; ++i) serve_in(slowest, "/old", 1s);
  slowest.expire(std::chrono::system_clock::now() + 4min);
  EXPECT_THAT(slowest.as_json(), HasSubstr("/old"));
  slowest.expire(std::chrono::system_clock::now() + 6min);
  serve_in(slowest, "/new", 1us);
  EXPECT_THAT(slowest.as_json(), AllOf(HasSubstr("/new"), Not(HasSubstr("/old"))));
}

TEST(slowest_requests, cut_a_long_path_and_keep_it_valid_text) {
  slow_requests slowest;
  serve_in(slowest, "/\xff" + std::string(5000, 'x'), 1ms);
  EXPECT_THAT(slowest.as_json(), HasSubstr("/\uFFFDxxx"));
  EXPECT_LT(slowest.as_json().size(), 600U);
}

TEST(triple_buffering, never_shows_a_torn_or_an_older_value) {
  constexpr int last = 100'000;
  triple_buffer<std::array<int, 16>> shared;
  const std::jthread writer{[&] {
    std::array<int, 16> value{};
    for (int i = 1; i <= last; ++i) {
      value.fill(i);
      shared.publish(value);
    }
  }};
  for (int seen = 0; seen != last;) {
    const auto& value = shared.read();
    ASSERT_EQ(value.front(), value.back());
    ASSERT_GE(value.front(), seen);
    seen = value.front();
  }
}

}  // namespace
}  // namespace loopserve::admin
