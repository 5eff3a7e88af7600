#include <algorithm>
#include <tuple>

#include "tests/e2e/diagnosis/asking.hpp"
#include "tests/support/process_facts.hpp"
#include "tests/support/sanitized.hpp"

namespace loopserve::testing {
namespace {

class drills : public daemon_test {
 protected:
  /// The record of a drill that the host did not disturb, if one of several is such.
  flat_json undisturbed_drill(const std::string& query) {
    flat_json record;
    for (int attempt = 0; attempt < 5; ++attempt) {
      const std::size_t before = ended_drills().size();
      const double cpu_before = cpu_seconds(server().pid());
      EXPECT_EQ(post_drill(server(), query).status, 202);
      // Asking would compete with the drill for a core.
      std::this_thread::sleep_for(200ms);
      if (!eventually([&] { return ended_drills().size() > before; })) break;
      cpu_given = cpu_seconds(server().pid()) - cpu_before;
      record = ended_drills().front();
      const double length = number_in(record, "duration_seconds");
      const double beyond_drill = std::max(length - 0.2, 0.0);
      const double starved = number_in(record, "starved_seconds");
      if (starved < length / 3 && (beyond_drill < 0.02 || starved < 0.001)) break;
    }
    return record;
  }

  std::vector<flat_json> ended_drills() {
    std::vector<flat_json> records = stalls_of(server());
    std::erase_if(records, [](const flat_json& each) {
      return each.at("handler") != "drill" || each.at("in_progress") == "true";
    });
    return records;
  }

  /// With a high priority where that is allowed, so that other programs take less of its time. The
  /// scheduler may share the CPU between sessions first, so it gets one of its own.
  void start_favoured() {
    const std::string favour = R"(echo -15 > /proc/self/autogroup; exec nice -n -15 "$@")";
    launch({.arguments = {root().path(), "--drills"},
            .launcher = {"setsid", "sh", "-c", favour, "sh"}});
    server().port();
  }

  /// During the last drill, by the kernel's account.
  double cpu_given = 0;
};

class drill_in_phase : public drills,
                       public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
};

TEST_P(drill_in_phase, is_recorded_with_its_phase_cause_length_and_stack) {
  const auto& [kind, phase] = GetParam();
  const bool spins = kind == "cpu";
  start_favoured();

  flat_json record = undisturbed_drill("kind=" + kind + "&phase=" + phase + "&ms=200");
  SCOPED_TRACE(::testing::PrintToString(record));
  EXPECT_EQ(record["phase"], phase);
  const std::string own_cause = spins ? "cpu" : "blocked";
  // A spin that the host really did deny about half of its time is rightly called starved.
  EXPECT_THAT(record["cause"], AnyOf(own_cause, spins && cpu_given < 0.13 ? "starved" : own_cause));
  EXPECT_NEAR(number_in(record, "duration_seconds"), 0.2, 0.02);
  EXPECT_EQ(record["system_call"], spins ? "" : "clock_nanosleep");
  EXPECT_THAT(stack_of(record), HasSubstr(spins ? "spin_for_drill" : "sleep_for_drill"));
  EXPECT_GE(server().metric("loop_stalls_total", {{"cause", record["cause"]}}), 1);
  EXPECT_TRUE(server().logs(record["summary"]));
  EXPECT_TRUE(server().logs("_for_drill"));
}

INSTANTIATE_TEST_SUITE_P(
    each, drill_in_phase,
    ::testing::Combine(::testing::Values("cpu", "sleep"),
                       ::testing::Values("timers", "pending", "poll", "check", "close")),
    [](const auto& each) { return std::get<0>(each.param) + '_' + std::get<1>(each.param); });

TEST_F(drills, are_off_by_default) {
  start();
  const response reply = post_drill(server(), "kind=cpu&phase=check&ms=100");
  EXPECT_TRUE(refuses(reply, 404));
  EXPECT_THAT(reply.body, HasSubstr("--drills"));
}

TEST_F(drills, refuse_what_is_malformed_or_from_another_site) {
  start({"--drills"});
  for (const char* query :
       {"", "kind=nap&phase=check&ms=50", "kind=cpu&phase=idle&ms=50", "kind=cpu&ms=50",
        "kind=cpu&phase=check", "kind=cpu&phase=check&ms=-5", "kind=cpu&phase=check&ms=5s",
        "kind=cpu&phase=check&ms=0", "kind=%zz"}) {
    EXPECT_TRUE(refuses(post_drill(server(), query), 400)) << query;
  }
  const std::string valid = "kind=sleep&phase=check&ms=50";
  for (const char* origin : {"https://example.org", "http://localhost:1", "null"}) {
    EXPECT_TRUE(refuses(post_drill(server(), valid, {{"Origin", origin}}), 403)) << origin;
  }
  EXPECT_TRUE(refuses(server().admin_get("/debug/drill?" + valid), 405));
  EXPECT_EQ(server().metrics().value("loop_handler_calls_total", {{"handler", "drill"}}), 0);

  EXPECT_EQ(post_drill(server(), valid, {{"Origin", "http://localhost"}}).status, 202);
}

TEST_F(drills, are_capped) {
  daemon_process doomed({.arguments = {root().path(), "--drills"}});
  doomed.port();
  EXPECT_TRUE(delivers(post_drill(doomed, "kind=sleep&phase=poll&ms=99999999999999999999"),
                       "drill: sleep for 10000 ms in poll\n", 202));
}

TEST_F(drills, below_the_threshold_are_not_stalls) {
  start({"--drills", "--stall-threshold", "5s"});
  post_drill(server(), "kind=sleep&phase=check&ms=100");
  ASSERT_EQ(server().await_metric(1, "loop_handler_calls_total", {{"handler", "drill"}}), 1);
  EXPECT_THAT(stalls_of(server()), IsEmpty());
}

TEST_F(drills, stay_in_the_trace_however_much_follows) {
  root().write("page", "page");
  start({"--drills"});
  post_drill(server(), "kind=sleep&phase=check&ms=60");
  await_stall(server(), "handler", "drill");
  http_client client = connect();
  for (int i = 0; i < 2500; ++i) client.get("/page");

  const process_result trace = ask(server(), {"trace"});
  ASSERT_EQ(trace.status, 0) << trace.errors;
  const flat_json events = parse_json(trace.output);
  EXPECT_TRUE(events.contains("traceEvents.0.ph"));
  for (const char* name : {"drill", "http.answer"}) {
    EXPECT_TRUE(std::ranges::any_of(events, [&](const auto& field) {
      return field.first.ends_with(".name") && field.second == name;
    })) << name;
  }
}

TEST_F(drills, of_five_seconds_show_everywhere_while_they_last) {
  start({"--drills"});
  const stopwatch since_drill;
  ASSERT_EQ(post_drill(server(), "kind=sleep&phase=timers&ms=5000").status, 202);
  EXPECT_EQ(server().admin_get("/healthz").status, 200) << "it is not long yet";

  ASSERT_TRUE(server().logs("the loop has been stalled for"));
  EXPECT_TRUE(server().logs("sleep_for_drill"));
  EXPECT_THAT(stack_of(await_stall(server(), "in_progress", "true")), HasSubstr("sleep_for_drill"));
  EXPECT_THAT(await_finding(server(), "stalled_loop"), HasSubstr("in timers, in drill"));

  // The fastest, since the host may delay any one of them.
  double fastest = 1;
  for (int i = 0; i < 10; ++i) {
    const stopwatch scraping;
    server().admin_get("/metrics");
    fastest = std::min(fastest, scraping.seconds());
  }
  EXPECT_LT(fastest, sanitized ? 0.1 : 0.01);

  ASSERT_TRUE(eventually([&] { return server().admin_get("/healthz").status == 503; }));
  const double stalled_for = server().metric("loop_current_stall_seconds");
  EXPECT_THAT(stalled_for, AllOf(Ge(2), Le(since_drill.seconds())));
  const process_result health = ask(server(), {"health"});
  EXPECT_EQ(health.status, 1);
  EXPECT_THAT(health.errors, HasSubstr("stalled"));

  EXPECT_EQ(server().await_metric(0, "loop_current_stall_seconds"), 0);
  EXPECT_EQ(server().admin_get("/healthz").status, 200);
  EXPECT_FALSE(doctor_finds(server(), "saturated_loop"));
}

}  // namespace
}  // namespace loopserve::testing
