#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include <loopserve/flight_recorder.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

std::vector<boost::json::value> slices(const flight_recorder& recorder, std::string_view title) {
  const boost::json::value trace = boost::json::parse(recorder.chrome_trace());
  std::vector<boost::json::value> found;
  for (const boost::json::value& event : trace.at("traceEvents").as_array()) {
    if (event.at("ph") == "X" && event.at("name").as_string() == title) found.push_back(event);
  }
  return found;
}

struct recording : manual_time_test {
  void run_many(name label, int count) {
    for (int i = 0; i < count; ++i) {
      events.set_immediate(named(label, [this] { time.advance(1us); }));
    }
    events.run();
  }

  flight_recorder recorder{events, {.events = 256}};
};

TEST_F(recording, nests_callbacks_in_their_phases) {
  EXPECT_THAT(slices(recorder, "check"), IsEmpty());
  run_many("flush", 3);
  const auto phases = slices(recorder, "check");
  ASSERT_EQ(phases.size(), 1);
  EXPECT_EQ(phases[0].at("dur"), 3.0);
  EXPECT_EQ(phases[0].at("args").at("turn"), 1);
  EXPECT_EQ(slices(recorder, "flush").at(2).at("ts"), 2.0);
  EXPECT_THAT(slices(recorder, "stall"), IsEmpty());
}

TEST_F(recording, forgets_old_events_but_not_those_around_a_stall) {
  run_many("forgotten", 100);
  run_many("before", 100);
  events.set_timeout(0ms, named("culprit", [&] { time.advance(40ms); }));
  events.run();
  run_many("after", 100);
  run_many("flood", 2000);
  EXPECT_THAT(slices(recorder, "forgotten"), IsEmpty());
  EXPECT_GE(slices(recorder, "before").size(), 40);
  EXPECT_EQ(slices(recorder, "culprit").size(), 1);
  EXPECT_EQ(slices(recorder, "stall").at(0).at("dur"), 40'000.0);
  EXPECT_GE(slices(recorder, "after").size(), 10);
  EXPECT_LE(slices(recorder, "flood").size(), 256);
}

TEST_F(recording, shows_a_stall_in_progress) {
  std::vector<boost::json::value> during;
  events.set_immediate(named("stuck", [&] {
    time.advance(2s);
    during = slices(recorder, "stuck");
  }));
  events.run();
  ASSERT_EQ(during.size(), 1);
  EXPECT_EQ(during[0].at("dur"), 2e6);
  EXPECT_EQ(during[0].at("args").at("in_progress"), true);
  EXPECT_EQ(slices(recorder, "stuck").size(), 1);
}

TEST(recording_jobs, puts_them_on_their_threads_tracks_and_shows_the_sleep) {
  rig real;
  const flight_recorder recorder{real.events};
  const auto work = make_job([] { std::this_thread::sleep_for(5ms); });
  work->path = "/a \"b\"\xff";
  real.events.pool().submit(real.events.pool().queue("/mnt"), "open", work);
  real.events.set_timeout(50ms, [] {});
  real.events.run();
  const auto found = slices(recorder, "open");
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].at("cat"), "callback");
  EXPECT_NE(found[1].at("tid"), found[0].at("tid"));
  EXPECT_GE(found[1].at("dur").as_double(), 4990);
  EXPECT_EQ(found[1].at("args").at("queue"), "/mnt");
  EXPECT_EQ(found[1].at("args").at("subject"), "/a \"b\"\xef\xbf\xbd");
  EXPECT_THAT(slices(recorder, "idle"), Not(IsEmpty()));
}

}  // namespace
}  // namespace loopserve::testing
