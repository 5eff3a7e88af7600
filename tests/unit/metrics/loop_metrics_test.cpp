#include <prometheus/text_serializer.h>

#include <loopserve/handle.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/metrics/process.hpp>
#include <loopserve/metrics/stall_metrics.hpp>

#include "tests/support/temp_dir.hpp"
#include "tests/unit/loop/fixture.hpp"
#include "tests/unit/metrics/samples.hpp"

namespace loopserve::testing {
namespace {

double phase_sums(const collection& all) {
  double total = 0;
  for (const phase each : all_phases) {
    total += sample_of(all, "loopserve_loop_phase_duration_seconds", {{"phase", to_string(each)}})
                 .histogram.sample_sum;
  }
  return total;
}

struct measured_loop : manual_time_test {
  measured_loop() { events.add_observer(figures); }
  ~measured_loop() override { events.remove_observer(figures); }

  prometheus::ClientMetric sample(const std::string& name, const metrics::labels& tags = {}) const {
    return sample_of(figures.Collect(), "loopserve_" + name, tags);
  }

  metrics::loop_metrics figures;
};

TEST_F(measured_loop, counts_turns_phases_depths_and_handlers) {
  for (int i = 0; i < 3; ++i) events.set_immediate(named("flush", [&] { time.advance(2ms); }));
  events.run();
  EXPECT_EQ(sample("loop_iterations_total").counter.value, 1);
  const auto check = sample("loop_phase_duration_seconds", {{"phase", "check"}}).histogram;
  EXPECT_EQ(check.sample_count, 1);
  EXPECT_DOUBLE_EQ(check.sample_sum, 0.006);
  EXPECT_EQ(sample("loop_phase_duration_seconds", {{"phase", "close"}}).histogram.sample_count, 1);
  EXPECT_EQ(sample("loop_queue_depth", {{"queue", "check"}}).histogram.sample_sum, 3);
  const metrics::labels flush{{"handler", "flush"}};
  EXPECT_EQ(sample("loop_handler_calls_total", flush).counter.value, 3);
  EXPECT_DOUBLE_EQ(sample("loop_handler_seconds_total", flush).counter.value, 0.006);
  EXPECT_DOUBLE_EQ(sample("loop_handler_wait_seconds_total", flush).counter.value, 0.006);
}

TEST_F(measured_loop, a_scrape_in_mid_stall_includes_it) {
  events.set_immediate([&] {
    time.advance(5s);
    EXPECT_DOUBLE_EQ(phase_sums(figures.Collect()), 5);
    EXPECT_EQ(sample("loop_utilization_ratio").gauge.value, 1);
  });
  events.run();
  EXPECT_DOUBLE_EQ(phase_sums(figures.Collect()), 5);
}

TEST_F(measured_loop, counts_handles_by_kind) {
  const handle open{events};
  events.set_timeout(1h, [] {}).unref();
  events.set_timeout(1ms, [] {});
  events.set_interval(1h, [] {}).unref();
  const auto live = [&](const char* kind) {
    return sample("loop_handles", {{"kind", kind}}).gauge.value;
  };
  EXPECT_EQ(live("timeout"), 2);
  events.run();
  EXPECT_EQ(live("timeout"), 1);
  EXPECT_EQ(live("interval"), 1);
  EXPECT_EQ(live("open"), 1);
  EXPECT_EQ(live("immediate"), 0);
}

TEST_F(measured_loop, reports_the_pool_by_mount_and_operation) {
  gate hang;
  const queue_id nfs = events.pool().queue("/nfs");
  events.pool().submit(nfs, "open", make_job([&] { hang.pass(); }));
  EXPECT_TRUE(hang.reached_by(1));
  EXPECT_EQ(sample("pool_busy_threads", {{"mount", "/nfs"}}).gauge.value, 1);
  EXPECT_EQ(sample("pool_busy_threads", {{"mount", "other"}}).gauge.value, 0);
  std::this_thread::sleep_for(10ms);
  hang.open();
  events.run();
  const metrics::labels tags{{"op", "open"}, {"mount", "/nfs"}};
  EXPECT_GE(sample("pool_job_duration_seconds", tags).histogram.sample_sum, 0.0099);
  EXPECT_EQ(sample("pool_wait_seconds", tags).histogram.sample_count, 1);
  EXPECT_EQ(figures.snapshot().queues.at(2).operations.at(0).op, "open");
}

constexpr auto many_texts = [] {
  std::array<std::array<char, 3>, 100> texts{};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts.at(i) = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
  }
  return texts;
}();

template <std::size_t... Index>
consteval std::array<name, sizeof...(Index)> many_names(std::index_sequence<Index...> /*all*/) {
  return {name{many_texts[Index].data()}...};
}

TEST_F(measured_loop, handler_names_are_bounded) {
  static constexpr auto names = many_names(std::make_index_sequence<100>{});
  for (const name each : names) events.set_immediate(named(each, [] {}));
  events.set_immediate(named("07", [] {}));
  events.run();
  EXPECT_EQ(figures.snapshot().handlers.size(), 65);
  EXPECT_EQ(sample("loop_handler_calls_total", {{"handler", "other"}}).counter.value, 36);
  EXPECT_EQ(sample("loop_handler_calls_total", {{"handler", "07"}}).counter.value, 2);
}

double share_above(const metrics::histogram_snapshot& lag, double seconds) {
  const auto bucket =
      std::ranges::find(lag.buckets, seconds, &metrics::histogram_snapshot::bucket::upper_bound);
  return 1 - static_cast<double>(bucket->cumulative_count) / static_cast<double>(lag.count);
}

metrics::histogram_snapshot lag_of(std::initializer_list<std::array<duration, 3>> periods) {
  metrics::loop_metrics figures;
  const time_point zero{1h};
  figures.on_run(zero);
  for (const auto& [due, begin, end] : periods) {
    figures.on_busy_period({zero + due, zero + begin, zero + end});
  }
  return figures.snapshot().lag;
}

TEST(lag, a_stall_of_one_second_in_ten_is_a_tenth_of_the_samples) {
  const auto lag = lag_of({{4s, 4s, 5s}, {10s, 10s, 10s}});
  EXPECT_NEAR(share_above(lag, 0.001), 0.1, 0.001);
  EXPECT_NEAR(share_above(lag, 0.5), 0.05, 0.001);
  EXPECT_NEAR(lag.mean(), 0.05, 0.001);
}

TEST(lag, oversleeping_counts_and_sleeping_does_not) {
  EXPECT_NEAR(share_above(lag_of({{1s, 2s, 2s}}), 0.001), 0.5, 0.002);
  EXPECT_EQ(share_above(lag_of({{2s, 2s, 2s}}), 0.001), 0);
}

TEST(lag, a_very_long_stall_keeps_its_weight) {
  const auto lag = lag_of({{1h, 1h, 2h}});
  EXPECT_NEAR(share_above(lag, 0.001), 0.5, 0.001);
  EXPECT_NEAR(lag.mean(), 900, 1);
}

// Scrapes from this thread, at arbitrary moments, while another runs the loop.
void expect_sums_to_follow_the_clock(duration period, double least_busy, double most_busy) {
  metrics::loop_metrics figures;
  rig running{{.observer = &figures}};
  running.events.remove_observer(running.seen);
  running.events.set_interval(period, [&] {
    spin_for(20us);
    running.events.set_immediate([] { spin_for(20us); });
    running.events.pool().submit(thread_pool::other_queue, "nothing", make_job());
  });
  const std::jthread runner{[&] { running.events.run(); }};
  EXPECT_TRUE(soon([&] { return figures.snapshot().turns != 0; }));

  const metrics::loop_snapshot first = figures.snapshot();
  const auto total = [](const metrics::loop_snapshot& at) {
    return at.busy() + at.time_in[phase::idle];
  };
  metrics::loop_snapshot previous = first;
  while (previous.taken - first.taken < 1s) {
    std::this_thread::sleep_for(7ms);
    const metrics::loop_snapshot now = figures.snapshot();
    for (const phase each : all_phases) EXPECT_GE(now.time_in[each], previous.time_in[each]);
    previous = now;
  }
  running.events.stop();
  EXPECT_NEAR(in_ms(total(previous) - total(first)), in_ms(previous.taken - first.taken), 10);
  EXPECT_GE(previous.utilisation_since(first), least_busy);
  EXPECT_LE(previous.utilisation_since(first), most_busy);
  if (period > 0s) {
    EXPECT_LT(previous.lag.quantile(0.5), 0.001);
  }
}

TEST(phase_sums, equal_wall_time_when_idle) { expect_sums_to_follow_the_clock(1h, 0, 0.2); }
TEST(phase_sums, equal_wall_time_under_load) { expect_sums_to_follow_the_clock(0s, 0.99, 1); }

TEST(scrape, of_two_loops_is_clean_for_promtool_and_shows_a_stall) {
  metrics::loop_metrics first_figures{{.loop = "first"}};
  metrics::loop_metrics second_figures{{.loop = "second"}};
  rig first{{.observer = &first_figures}};
  const rig second{{.observer = &second_figures}};
  const watchdog watching{first.events};
  const metrics::stall_metrics stalls{watching, {.loop = "first"}};
  const auto current_stall = [&] {
    return sample_of(stalls.Collect(), "loopserve_loop_current_stall_seconds").gauge.value;
  };
  const auto stalls_ended = [&] {
    double count = 0;
    for (const stall_cause cause : all_stall_causes) {
      count +=
          sample_of(stalls.Collect(), "loopserve_loop_stalls_total", {{"cause", to_string(cause)}})
              .counter.value;
    }
    return count;
  };
  EXPECT_EQ(stalls_ended(), 0);
  first.events.pool().submit(first.events.pool().queue("/a \"b\"\n\\\xff"), "open",
                             make_job({}, [&] {
                               std::this_thread::sleep_for(50ms);
                               EXPECT_GE(current_stall(), 0.049);
                             }));
  first.events.run();
  EXPECT_EQ(current_stall(), 0);
  EXPECT_TRUE(soon([&] { return stalls_ended() >= 1; }));

  metrics::families all;
  all.merge(first_figures.Collect());
  all.merge(second_figures.Collect());
  all.merge(stalls.Collect());
  all.merge(metrics::process_metrics{}.Collect());
  const std::string text = prometheus::TextSerializer{}.Serialize(std::move(all).take());
  EXPECT_THAT(text, HasSubstr("loopserve_loop_iterations_total{loop=\"second\"} 0"));
  const temp_dir folder;
  const command_result lint =
      run_command("promtool check metrics < " + folder.write("scrape", text).string());
  EXPECT_EQ(lint.status, 0);
  EXPECT_EQ(lint.output, "");
}

}  // namespace
}  // namespace loopserve::testing
