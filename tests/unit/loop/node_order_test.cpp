#include <loopserve/event.hpp>
#include <loopserve/handle.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

// Each has a twin in node_order.js.
struct ordering_scenario {
  const char* title;
  void (*play)(rig& on);
};

void PrintTo(const ordering_scenario& scenario, std::ostream* out) { *out << scenario.title; }

auto note_then_tick(rig& on, const std::string& id) {
  return [&on, id] {
    on.log.push_back(id);
    on.events.next_tick(on.note("tick-" + id));
  };
}

const std::vector<ordering_scenario> ordering_scenarios{
    {"tick_then_immediate_then_timeout",
     [](rig& on) {
       on.events.set_timeout(0ms, on.note("timeout"));
       on.events.set_immediate(on.note("immediate"));
       on.events.next_tick(on.note("tick"));
       on.log.emplace_back("callback");
     }},
    {"ticks_run_between_timers",
     [](rig& on) {
       for (const char* id : {"a", "b"}) on.events.set_timeout(1ms, note_then_tick(on, id));
       spin_for(3ms);
     }},
    {"ticks_run_between_immediates",
     [](rig& on) {
       for (const char* id : {"a", "b"}) on.events.set_immediate(note_then_tick(on, id));
     }},
    {"nested_ticks_run_before_the_loop_moves_on",
     [](rig& on) {
       on.events.set_immediate(on.note("immediate"));
       on.events.next_tick([&on] {
         on.log.emplace_back("a");
         on.events.next_tick(on.note("nested"));
       });
       on.events.next_tick(on.note("b"));
     }},
    {"an_immediate_set_in_check_waits_behind_due_timers",
     [](rig& on) {
       on.events.set_immediate([&on] {
         on.events.set_immediate(on.note("next-turn"));
         on.events.set_timeout(1ms, on.note("timeout"));
         spin_for(3ms);
       });
       on.events.set_immediate(on.note("sibling"));
     }},
    {"a_timer_set_in_timers_waits_behind_immediates",
     [](rig& on) {
       on.events.set_timeout(1ms, [&on] {
         on.events.set_timeout(50ms, on.note("timeout"));
         on.events.set_immediate(on.note("immediate"));
         on.log.emplace_back("outer");
       });
     }},
    {"clearing_a_sibling_in_the_batch_stops_it",
     [](rig& on) {
       const auto siblings = std::make_shared<std::array<timer, 2>>();
       const auto clear = [&on, siblings](const char* text, std::size_t which) {
         return [&on, siblings, text, which] {
           on.log.emplace_back(text);
           siblings->at(which).cancel();
         };
       };
       on.events.set_immediate(clear("immediate", 0));
       siblings->at(0) = on.events.set_immediate(on.note("cleared-immediate"));
       on.events.set_timeout(1ms, clear("timeout", 1));
       siblings->at(1) = on.events.set_timeout(1ms, on.note("cleared-timeout"));
       spin_for(3ms);
     }},
    {"an_interval_runs_until_it_clears_itself",
     [](rig& on) {
       const auto interval = std::make_shared<timer>();
       *interval = on.events.set_interval(1ms, [&on, interval, beats = 0]() mutable {
         on.log.push_back("beat-" + std::to_string(++beats));
         on.events.next_tick(on.note("tick"));
         if (beats == 3) interval->cancel();
       });
     }},
    {"a_close_comes_after_check_and_before_timers",
     [](rig& on) {
       handle port{on.events};
       port.closed().on(on.note("close"));
       on.events.set_timeout(1ms, on.note("timeout"));
       port.close();
       on.events.set_immediate(on.note("immediate"));
       spin_for(3ms);
       on.log.emplace_back("callback");
     }},
    {"emit_is_synchronous_and_uses_the_listeners_it_began_with",
     [](rig& on) {
       event<> close;
       listener_id removed{};
       close.once([&] {
         on.log.emplace_back("once");
         close.off(removed);
         close.on(on.note("added"));
       });
       removed = close.on(on.note("removed"));
       on.events.next_tick(on.note("tick"));
       close.emit();
       on.log.emplace_back("between");
       close.emit();
     }},
    {"unreferenced_work_keeps_nothing_alive",
     [](rig& on) {
       on.events.set_timeout(1min, on.note("abandoned")).unref();
       on.events.set_interval(1min, on.note("abandoned")).unref();
       on.events.set_timeout(5ms, on.note("carried")).unref();
       const timer again = on.events.set_timeout(5ms, on.note("referenced-again"));
       again.unref();
       again.ref();
     }},
};

using node_order = ::testing::TestWithParam<ordering_scenario>;

TEST_P(node_order, is_the_same_on_real_node) {
  const command_result node =
      run_command(std::string{"node '" NODE_SCENARIOS "' "} + GetParam().title);
  ASSERT_EQ(node.status, 0) << node.output;
  ASSERT_THAT(node.output, HasSubstr(" "));

  rig ours;
  ours.events.pool().submit(thread_pool::other_queue, "stat",
                            make_job({}, [&] { GetParam().play(ours); }));
  ours.events.run();
  std::string trace;
  for (const std::string& entry : ours.log) trace += (trace.empty() ? "" : " ") + entry;
  EXPECT_EQ(trace, node.output);
}

INSTANTIATE_TEST_SUITE_P(scenarios, node_order, ::testing::ValuesIn(ordering_scenarios));

}  // namespace
}  // namespace loopserve::testing
