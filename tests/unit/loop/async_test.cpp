#include <future>
#include <stdexcept>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <loopserve/async.hpp>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

using tokens = manual_time_test;
using asio::use_awaitable;
using boost::system::error_code;

asio::awaitable<void> use_each_operation(loop& events, std::vector<std::string>& log) {
  co_await async_wait(events, 5ms, named("woke", use_awaitable));
  const auto work = [&events] { return events.on_loop_thread() ? "loop" : "pool"; };
  log.emplace_back(co_await async_offload(events, work, named("computed", use_awaitable)));
  const std::string status = co_await async_read_file(events, "/proc/self/status", use_awaitable);
  log.push_back(status.substr(0, 5));
  try {
    co_await async_offload(events, [] { throw std::runtime_error{"thrown"}; }, use_awaitable);
  } catch (const std::runtime_error& error) {
    log.emplace_back(error.what());
  }
}

TEST_F(tokens, a_coroutine_resumes_in_the_phase_that_completed_its_operation) {
  co_spawn(context, use_each_operation(events, log),
           [](const std::exception_ptr& failure) { EXPECT_FALSE(failure); });
  events.run();
  EXPECT_THAT(log, ElementsAre("pool", "Name:", "thrown"));
  EXPECT_THAT(seen.where_ran(), ::testing::IsSupersetOf({"timers:woke", "pending:computed",
                                                         "pending:read_file", "pending:offload"}));
}

TEST_F(tokens, a_named_handler_keeps_its_strand) {
  const auto strand = asio::make_strand(context);
  const auto check = [&](error_code) { EXPECT_TRUE(strand.running_in_this_thread()); };
  async_wait(events, 1ms, named("ours", asio::bind_executor(strand, check)));
  asio::steady_timer wait{context, 0ms};
  wait.async_wait(named("theirs", asio::bind_executor(strand, check)));
  events.run();
  EXPECT_THAT(seen.where_ran(), ::testing::IsSupersetOf({"poll:ours", "poll:theirs"}));
}

TEST_F(tokens, a_wait_can_be_cancelled) {
  asio::cancellation_signal signal;
  std::vector<error_code> results;
  const auto record = [&](error_code error) { results.push_back(error); };
  async_wait(events, 1h, asio::bind_cancellation_slot(signal.slot(), record));
  signal.emit(asio::cancellation_type::terminal);
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_THAT(results, IsEmpty());
  events.run();
  EXPECT_THAT(results, ElementsAre(asio::error::operation_aborted));
  EXPECT_EQ(time.now(), start);
}

TEST_F(tokens, a_future_gets_the_result_or_the_error) {
  auto answer = async_offload(events, [] { return 42; }, asio::use_future);
  auto missing = async_read_file(events, "/no/such/file", asio::use_future);
  events.run();
  EXPECT_EQ(answer.get(), 42);
  EXPECT_THROW(missing.get(), boost::system::system_error);
}

}  // namespace
}  // namespace loopserve::testing
