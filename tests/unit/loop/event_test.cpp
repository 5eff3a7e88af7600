#include <loopserve/event.hpp>
#include <loopserve/handle.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

TEST(event, calls_listeners_at_once_in_order_with_the_arguments) {
  event<int, std::string> changed;
  std::string log;
  EXPECT_FALSE(changed.emit(0, ""));
  changed.on([&](int number, const std::string&) { log += std::to_string(number); });
  const listener_id second = changed.on([&](int, const std::string& text) { log += text; });
  EXPECT_TRUE(changed.emit(1, "a"));
  EXPECT_TRUE(changed.off(second));
  EXPECT_FALSE(changed.off(second));
  changed.emit(2, "b");
  EXPECT_EQ(log, "1a2");
}

TEST(event, a_once_listener_runs_once_even_if_it_emits) {
  event<> ping;
  const auto calls = std::make_shared<int>();
  ping.once([&ping, calls] {
    ++*calls;
    ping.emit();
  });
  EXPECT_EQ(ping.listener_count(), 1);
  ping.emit();
  EXPECT_FALSE(ping.emit());
  EXPECT_EQ(*calls, 1);
  EXPECT_EQ(calls.use_count(), 1);
  EXPECT_EQ(ping.listener_count(), 0);
}

TEST(event, a_listener_may_destroy_the_event) {
  auto ping = std::make_unique<event<>>();
  bool second_ran = false;
  ping->on([&] { ping.reset(); });
  ping->on([&] { second_ran = true; });
  ping->emit();
  EXPECT_TRUE(second_ran);
}

using handles = manual_time_test;

TEST_F(handles, a_close_is_delivered_once_in_the_close_phase) {
  handle socket{events, "socket.close"};
  socket.closed().on(note("early"));
  events.run();
  EXPECT_EQ(events.status()->handles.open.get(), 1);
  socket.close();
  socket.close();
  socket.closed().on(note("late"));
  EXPECT_FALSE(socket.is_open());
  EXPECT_THAT(log, IsEmpty());
  EXPECT_EQ(events.status()->handles.closing.get(), 1);
  events.run();
  EXPECT_THAT(log, ElementsAre("early", "late"));
  EXPECT_THAT(seen.where_ran(), ElementsAre("close:socket.close"));
  EXPECT_EQ(events.status()->handles.open.get() + events.status()->handles.closing.get(), 0);
}

TEST_F(handles, only_a_closed_one_tells_its_listeners_after_it_is_destroyed) {
  {
    handle closed{events};
    handle dropped{events};
    closed.closed().on(note("closed"));
    dropped.closed().on(note("dropped"));
    closed.close();
  }
  events.run();
  EXPECT_THAT(log, ElementsAre("closed"));
}

TEST(handle_lifetime, it_may_be_closed_after_its_loop_is_gone) {
  auto owner = std::make_unique<rig>();
  handle survivor{owner->events};
  owner.reset();
  survivor.close();
  EXPECT_FALSE(survivor.is_open());
}

}  // namespace
}  // namespace loopserve::testing
