#include <map>
#include <tuple>

#include <gmock/gmock.h>

#include "server/admin/doctor.hpp"

namespace loopserve::admin {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A daemon's figures, which a test changes and then lets time pass over.
class doctor_rules : public ::testing::Test {
 protected:
  doctor_rules() { now.loop.queues.push_back({.label = "/srv", .thread_limit = 8}); }

  metrics::loop_snapshot::queue& queue() { return now.loop.queues.front(); }

  void run_jobs(const std::string& op, std::uint64_t count, duration each) {
    jobs_[op].observe(each, count);
    queue().operations.clear();
    for (const auto& [label, ran] : jobs_)
      queue().operations.push_back({label, {}, ran.snapshot()});
  }

  void pass(int seconds = 1) {
    for (int i = 0; i < seconds; ++i) {
      now.loop.taken += 1s;
      now.loop.turns += turns;
      now.loop.time_in[phase::check] += busy;
      now.loop.time_in[phase::idle] += 1s - busy;
      lag_.observe(lag, 100);
      now.loop.lag = lag_.snapshot();
      past.add(now, stalls);
      const doctor_news news = examiner.examine(past);
      logged.insert(logged.end(), news.begun.begin(), news.begun.end());
      logged.insert(logged.end(), news.ended.begin(), news.ended.end());
    }
  }

  /// The kinds found after that many more seconds.
  std::vector<std::string_view> found_after(int seconds = 1) {
    pass(seconds);
    std::vector<std::string_view> kinds;
    for (const finding& each : examiner.findings()) kinds.push_back(each.broken->kind);
    return kinds;
  }

  std::string seen() const { return examiner.findings().at(0).evidence; }

  vitals now;
  duration busy = 100ms;
  duration lag = 10us;
  std::uint64_t turns = 1000;
  std::vector<stall> stalls;
  recent_past past{now};
  doctor examiner;
  std::vector<std::string> logged;

 private:
  metrics::duration_histogram lag_;
  std::map<std::string, metrics::duration_histogram> jobs_;
};

TEST_F(doctor_rules, find_nothing_in_a_daemon_that_has_just_started_or_is_idle) {
  EXPECT_THAT(examiner.examine(past).begun, IsEmpty());
  EXPECT_THAT(found_after(100), IsEmpty());
  EXPECT_EQ(examiner.as_text(past),
            "All is well: no findings in the last minute.\nThe loop did not stall.\n");
}

TEST_F(doctor_rules, log_a_finding_once_as_it_begins_and_once_as_it_ends_a_minute_later) {
  now.dropped_daemon_lines = 1;
  EXPECT_THAT(found_after(60), ElementsAre("log_reader_lags"));
  EXPECT_THAT(found_after(), IsEmpty());
  EXPECT_THAT(logged, ElementsAre(HasSubstr("began: the daemon's log (stderr) lost 1 line. Check"),
                                  "doctor: log_reader_lags ended"));
}

TEST_F(doctor_rules, keep_a_bounded_minute_however_often_they_are_asked) {
  for (int i = 0; i < 10'000; ++i) {
    now.loop.taken += 10ms;
    past.add(now);
  }
  EXPECT_LT(past.readings().size(), 70U);
  EXPECT_NEAR(past.whole().seconds(), 60.5, 0.5);
  EXPECT_EQ(past.readings().back().loop.taken, now.loop.taken);
}

TEST_F(doctor_rules, mention_a_short_stall_and_find_a_long_one) {
  stalls = {{.duration = 200ms, .phase = phase::poll}};
  EXPECT_THAT(found_after(), IsEmpty());
  EXPECT_THAT(examiner.as_text(past), HasSubstr("stalled for 200 ms in poll"));
  stalls.front().duration = 1s;
  EXPECT_THAT(found_after(), ElementsAre("stalled_loop"));
  EXPECT_THAT(found_after(60), IsEmpty());
}

TEST_F(doctor_rules, forgive_the_odd_slow_job_and_batches_of_checks) {
  run_jobs("load", 100, 200us);
  run_jobs("load", 10, 80ms);
  run_jobs("close", 2, 80ms);
  run_jobs("check", 50, 15ms);
  EXPECT_THAT(found_after(), IsEmpty());
}

TEST_F(doctor_rules, find_storage_that_turns_slow_after_much_fast_work) {
  run_jobs("load", 100'000, 200us);
  pass(20);
  run_jobs("load", 50, 40ms);
  EXPECT_THAT(found_after(), ElementsAre("slow_storage"));
  EXPECT_EQ(seen(), "load on mount /srv took 40 ms on average, over 50 jobs");
}

TEST_F(doctor_rules, find_a_single_very_slow_job_on_a_quiet_mount) {
  run_jobs("load", 1, 3s);
  EXPECT_THAT(found_after(30), ElementsAre("slow_storage"));
}

TEST_F(doctor_rules, say_whether_hung_storage_has_answered_and_keep_its_name_as_text) {
  queue().label = "/mnt/\n\x1b[2J";
  queue().stuck = 2;
  EXPECT_THAT(found_after(), ElementsAre("hung_storage"));
  EXPECT_THAT(seen(), HasSubstr(R"(/mnt/\x0A\x1B[2J kept 2 calls waiting)"));
  queue().stuck = 0;
  pass();
  EXPECT_THAT(seen(), HasSubstr("has since answered"));
}

TEST_F(doctor_rules, find_a_pool_that_stays_at_its_bound_but_not_a_burst) {
  queue().running = 8;
  queue().waiting = 30;
  EXPECT_THAT(found_after(), IsEmpty());
  EXPECT_THAT(found_after(), ElementsAre("pool_at_bound"));
}

TEST_F(doctor_rules, find_refused_jobs_and_threads) {
  queue().refused = 3;
  now.loop.thread_failures = 1;
  EXPECT_THAT(found_after(), ElementsAre("pool_at_bound"));
  EXPECT_THAT(seen(), HasSubstr("refused 3 jobs; the system refused a new thread 1 time"));
}

TEST_F(doctor_rules, find_descriptors_running_out_from_four_fifths) {
  now.descriptors = {.open = 799, .limit = 1000};
  EXPECT_THAT(found_after(), IsEmpty());
  now.descriptors.open = 800;
  EXPECT_THAT(found_after(), ElementsAre("descriptors_running_out"));
}

TEST_F(doctor_rules, find_open_files_running_out_while_most_descriptors_are_free) {
  now.descriptors = {.open = 200, .limit = 1000};
  now.to_descriptor_limit.refused_by_storage = 2;
  EXPECT_THAT(found_after(), ElementsAre("descriptors_running_out"));
  EXPECT_EQ(seen(), "2 requests got a 503 from storage");
}

TEST_F(doctor_rules, name_the_setting_behind_each_limit_for_a_minute_after_it_cost_a_client) {
  for (const auto& [lost, kind, setting] :
       {std::tuple{&now.to_connection_limit, "connection_limit", "--max-connections"},
        {&now.to_memory_limit, "memory_limit", "--memory-limit"},
        {&now.to_overload, "overload", "--overload-delay"}}) {
    lost->refused = 1;
    EXPECT_THAT(found_after(60), ElementsAre(kind));
    EXPECT_THAT(examiner.as_text(past), HasSubstr(setting));
    EXPECT_THAT(found_after(), IsEmpty()) << kind;
  }
}

TEST_F(doctor_rules, count_only_what_a_limit_cost_in_the_last_minute) {
  now.to_memory_limit = {.refused = 100, .refused_by_storage = 100, .cut_short = 100};
  EXPECT_THAT(found_after(61), IsEmpty());
  now.to_memory_limit = {.refused = 103, .refused_by_storage = 102, .cut_short = 101};
  pass();
  EXPECT_EQ(seen(),
            "3 requests got a 503; 2 requests got a 503 from storage; 1 connection had a response "
            "cut short");
}

TEST_F(doctor_rules, find_throttling_only_if_it_is_frequent) {
  now.loop.throttling = {.periods = 600, .throttled_periods = 20};
  EXPECT_THAT(found_after(), IsEmpty());
  now.loop.throttling.throttled_periods = 30;
  EXPECT_THAT(found_after(), ElementsAre("cpu_throttled"));
  pass(60);
  now.loop.throttling = {};
  EXPECT_THAT(found_after(), IsEmpty()) << "a move to another cgroup";
}

TEST_F(doctor_rules, find_saturation_only_if_a_turning_loop_keeps_events_waiting) {
  busy = 990ms;
  EXPECT_THAT(found_after(10), IsEmpty());
  lag = 500ms;
  turns = 0;
  EXPECT_THAT(found_after(70), IsEmpty());
  lag = 4ms;
  turns = 100;
  EXPECT_THAT(found_after(2), IsEmpty());
  EXPECT_THAT(found_after(), ElementsAre("saturated_loop"));
  EXPECT_THAT(seen(), HasSubstr("99% busy for 3.0 s"));
}

TEST_F(doctor_rules, find_a_small_cache_only_if_a_larger_one_would_help) {
  now.cache_lookups = 10'000;
  now.cache_refetches = 900;
  EXPECT_THAT(found_after(), IsEmpty());
  now.cache_refetches = 1000;
  EXPECT_THAT(found_after(), ElementsAre("cache_too_small"));
}

TEST_F(doctor_rules, tell_slow_clients_from_large_downloads) {
  now.blocked_transfers = 50;
  now.loop.handlers.push_back({.name = "http.writable"});
  for (int i = 0; i < 5; ++i) {
    now.loop.handlers.front().calls += 500;
    EXPECT_THAT(found_after(), IsEmpty());
  }
  EXPECT_THAT(found_after(2), ElementsAre("slow_clients"));
}

}  // namespace
}  // namespace loopserve::admin
