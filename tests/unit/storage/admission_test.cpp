#include "server/storage/admission.hpp"

#include <deque>

#include <gtest/gtest.h>

namespace loopserve::storage {
namespace {

using namespace std::chrono_literals;

/// A queue that finishes one job each millisecond.
class steady_queue : public ::testing::Test {
 public:
  struct tally {
    int refused = 0;
    int idle = 0;
    duration longest_wait{};
  };

  tally run(duration length, int arrivals_each_ms) {
    tally seen;
    for (const time_point end = now + length; now < end; now += 1ms) {
      for (int each = 0; each < arrivals_each_ms; ++each) {
        if (gate.admits(waiting.size(), now)) {
          waiting.emplace_back(waiting.size(), now);
        } else {
          ++seen.refused;
        }
      }
      if (waiting.empty()) {
        ++seen.idle;
        continue;
      }
      const auto [ahead, submitted] = waiting.front();
      waiting.pop_front();
      gate.note(ahead, now - submitted, 1ms, now);
      seen.longest_wait = std::max(seen.longest_wait, now - submitted);
    }
    return seen;
  }

  admission gate{250ms};
  time_point now{1h};
  std::deque<std::pair<std::size_t, time_point>> waiting;
};

TEST_F(steady_queue, under_overload_is_kept_busy_and_near_the_delay) {
  run(4s, 2);
  const tally steady = run(10s, 2);
  EXPECT_NEAR(steady.refused, 10'000, 50);
  EXPECT_EQ(steady.idle, 0);
  EXPECT_GT(steady.longest_wait, 250ms);
  EXPECT_LT(steady.longest_wait, 300ms);
}

TEST_F(steady_queue, takes_a_burst_again_once_the_overload_is_over) {
  ASSERT_GT(run(4s, 2).refused, 0);
  run(1500ms, 0);
  EXPECT_EQ(run(1ms, 600).refused, 0);
}

TEST_F(steady_queue, refuses_nothing_in_bursts_that_drain) {
  for (int burst = 0; burst < 10; ++burst) {
    EXPECT_EQ(run(1ms, 700).refused, 0);
    EXPECT_GT(run(800ms, 0).longest_wait, 690ms);
  }
}

TEST_F(steady_queue, refuses_nothing_while_it_is_busy_but_prompt) {
  run(1ms, 200);
  EXPECT_EQ(run(5s, 1).refused, 0);
}

TEST_F(steady_queue, that_hangs_is_left_to_the_deadlines) {
  ASSERT_GT(run(4s, 2).refused, 0);
  EXPECT_FALSE(gate.admits(1000, now));
  EXPECT_TRUE(gate.admits(1000, now + 1s));
}

TEST_F(steady_queue, with_no_delay_set_refuses_nothing) {
  gate = admission{0ms};
  EXPECT_EQ(run(4s, 2).refused, 0);
}

}  // namespace
}  // namespace loopserve::storage
