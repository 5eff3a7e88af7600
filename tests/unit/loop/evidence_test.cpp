#include "stalls/evidence.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

// Feeds the verdict with made-up samples, one every 5 ms.
struct verdict : ::testing::Test {
  enum class doing : std::uint8_t { computing, sleeping, sleeping_unseen, queueing };

  void watch(doing what, duration length) {
    for (const time_point until = now + length; now < until;) {
      now += 5ms;
      if (what == doing::computing) cpu += 5ms;
      if (what == doing::queueing) run_queue += 5ms;
      seen.add({now, cpu, run_queue, what == doing::sleeping});
      detail::sighting& callback = seen.sighting_of(0, now);
      callback.running_stack = {1};
      callback.blocked_stack = {2};
      callback.system_call = "read";
    }
  }

  stall conclude(duration throttled = {}) {
    const detail::raw_stall found = seen.conclude(
        {.begin = begin, .end = now, .cpu = cpu, .callbacks = 1, .longest = now - begin},
        {now, run_queue, throttled});
    addresses = found.addresses;
    EXPECT_EQ(found.record.cpu + found.record.blocked + found.record.starved, now - begin);
    return found.record;
  }

  time_point begin{1h};
  time_point now = begin;
  duration cpu{};
  duration run_queue{};
  detail::evidence seen{begin, {begin, 0ms, 0ms}};
  std::vector<std::uintptr_t> addresses;
};

TEST_F(verdict, splits_the_time_and_takes_the_stack_of_the_largest_part) {
  watch(doing::computing, 30ms);
  watch(doing::sleeping, 100ms);
  watch(doing::queueing, 20ms);
  const stall record = conclude();
  EXPECT_EQ(record.cpu, 30ms);
  EXPECT_EQ(record.blocked, 100ms);
  EXPECT_EQ(record.starved, 20ms);
  EXPECT_EQ(record.cause, stall_cause::blocked);
  EXPECT_EQ(record.system_call, "read");
  EXPECT_THAT(addresses, ElementsAre(2));

  watch(doing::computing, 200ms);
  EXPECT_EQ(conclude().cause, stall_cause::cpu);
  EXPECT_EQ(conclude().system_call, "");
  EXPECT_THAT(addresses, ElementsAre(1));
}

TEST_F(verdict, sleeps_between_samples_count_only_if_some_were_seen) {
  watch(doing::computing, 5ms);
  watch(doing::sleeping_unseen, 40ms);
  EXPECT_EQ(conclude().blocked, 0ms);
  watch(doing::sleeping, 50ms);
  EXPECT_EQ(conclude().blocked, 90ms);
}

TEST_F(verdict, tells_a_quota_from_a_busy_host) {
  watch(doing::queueing, 100ms);
  EXPECT_EQ(conclude().starved_by, starvation::busy_host);
  EXPECT_EQ(conclude(90ms).starved_by, starvation::throttled);
  EXPECT_THAT(addresses, IsEmpty());

  watch(doing::computing, 60ms);
  EXPECT_EQ(conclude().cause, stall_cause::starved);
  EXPECT_THAT(addresses, ElementsAre(1));
}

TEST_F(verdict, a_stop_during_a_short_sleep_is_not_blocking) {
  watch(doing::sleeping, 10ms);
  now += 1s;
  EXPECT_EQ(conclude().starved_by, starvation::stopped);
  seen.add({now, cpu, run_queue, true, 995ms});
  EXPECT_EQ(conclude().starved_by, starvation::stopped);
}

TEST(stall_json, keeps_hostile_text_as_text) {
  const stall record{.started_at = std::chrono::system_clock::time_point{86'400'007ms},
                     .duration = 1500ms,
                     .phase = phase::check,
                     .handler = "flush",
                     .subject = "/\"},\n\xff",
                     .cause = stall_cause::blocked,
                     .system_call = "read",
                     .stack = {"operator\"\"_x", "main"}};
  const boost::json::value json = boost::json::parse(to_json(record));
  EXPECT_EQ(json.at("start"), "1970-01-02T00:00:00.007Z");
  EXPECT_EQ(json.at("duration_seconds"), 1.5);
  EXPECT_EQ(json.at("subject"), "/\"},\n\xef\xbf\xbd");
  EXPECT_EQ(json.at("stack").at(0), "operator\"\"_x");
  EXPECT_EQ(json.at("summary"), "the loop stalled for 1500 ms in check, in flush, blocked in read");
}

}  // namespace
}  // namespace loopserve::testing
