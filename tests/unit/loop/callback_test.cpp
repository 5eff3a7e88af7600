#include <array>
#include <memory>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

TEST(callback, holds_move_only_and_large_captures) {
  int sum = 0;
  callback small = [&sum, value = std::make_unique<int>(1)] { sum += *value; };
  callback large = [&sum, values = std::array<int, 64>{10}] { sum += values[0]; };
  callback moved = std::move(small);
  moved();
  moved = std::move(large);
  moved();
  EXPECT_EQ(sum, 11);
}

TEST(callback, destroys_its_captures_exactly_once) {
  const auto token = std::make_shared<int>();
  {
    callback first = [token] {};
    callback second = std::move(first);
    EXPECT_EQ(token.use_count(), 2);
    second = [token, padding = std::array<char, 100>{}] { static_cast<void>(padding); };
    EXPECT_EQ(token.use_count(), 2);
  }
  EXPECT_EQ(token.use_count(), 1);
}

TEST(callback, carries_its_name_through_moves) {
  callback first = named("greet", [] {});
  const callback second = std::move(first);
  EXPECT_EQ(second.label().view(), "greet");
  EXPECT_FALSE(callback{[] {}}.label());
}

}  // namespace
}  // namespace loopserve::testing
