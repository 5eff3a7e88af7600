#include "server/log/byte_ring.hpp"

#include <deque>
#include <random>
#include <set>
#include <string>
#include <thread>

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
    if (random() % 2 == 0) continue;
    ring.pop([&](std::string_view popped) {
      EXPECT_EQ(popped, held.at(0));
      held.pop_front();
      return random() % 2 == 0;
    });
  }
  EXPECT_GT(refused, 0);
}

TEST(byte_ring, reuses_its_first_bytes_while_the_reader_keeps_up) {
  byte_ring ring{4096, 100};
  std::set<const char*> places;
  for (int round = 0; round < 100; ++round) {
    ASSERT_TRUE(ring.push(100, [&](const char* out) { places.insert(out); }));
    ASSERT_EQ(ring.pop([](std::string_view) { return true; }), 1U);
  }
  EXPECT_EQ(places.size(), 1U);
}

TEST(byte_ring, keeps_the_order_between_two_threads) {
  constexpr int records = 2000;
  byte_ring ring{256, 100};
  const std::jthread producer{[&ring] {
    for (int sent = 0; sent < records; ++sent) {
      const std::string text = std::to_string(sent);
      while (!ring.push(text.size(), [&](char* out) { text.copy(out, text.size()); })) {
        std::this_thread::yield();
      }
    }
  }};
  int misplaced = 0;
  for (int received = 0; received < records; std::this_thread::yield()) {
    ring.pop([&](std::string_view text) {
      if (text != std::to_string(received++)) ++misplaced;
      return true;
    });
  }
  EXPECT_EQ(misplaced, 0);
}

}  // namespace
}  // namespace loopserve::log
