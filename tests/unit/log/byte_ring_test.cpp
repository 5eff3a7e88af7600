#include "server/log/byte_ring.hpp"

#include <deque>
#include <random>
#include <string>

#include <gtest/gtest.h>

namespace loopserve::log {
namespace {

TEST(byte_ring, hands_back_what_it_took_across_many_wraps) {
  std::mt19937 random{3};
  byte_ring ring{256, 100};
  std::deque<std::string> held;
  int refused = 0;
  for (int round = 0; round < 10000; ++round) {
    const std::string record(random() % 101, static_cast<char>('a' + round % 26));
    if (ring.push(record.size(), [&](char* out) { record.copy(out, record.size()); })) {
      held.push_back(record);
    } else {
      ASSERT_GE(held.size(), 2U);
      ++refused;
    }
    ring.pop(random() % 3, [&](std::string_view popped) {
      ASSERT_EQ(popped, held.front());
      held.pop_front();
    });
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace loopserve::log
