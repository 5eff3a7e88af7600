#include <sys/resource.h>

#include <csignal>
#include <stdexcept>

#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

struct pool_rig : rig {
  explicit pool_rig(pool_options options = {}, time_source* time = nullptr)
      : rig{{.pool = std::move(options), .time = time, .max_sleep = 1h}} {}
  pool_rig(const pool_rig&) = delete;
  pool_rig& operator=(const pool_rig&) = delete;
  ~pool_rig() { hang->open(); }

  std::shared_ptr<scripted_job> hanging_job() {
    return make_job([held = hang] { held->pass(); }, [this] { ++done; });
  }
  bool submit(queue_id queue, const std::shared_ptr<job>& work, submit_options options = {}) {
    return events.pool().submit(queue, "test", work, options);
  }
  const queue_status& status_of(queue_id queue) const {
    return events.status()->pool.queues.at(static_cast<std::size_t>(queue));
  }
  std::size_t threads() const { return events.status()->pool.threads; }

  std::shared_ptr<gate> hang = std::make_shared<gate>();
  int done = 0;
  queue_id disk = events.pool().queue("/disk");
};

TEST(pool, works_off_the_loop_and_finishes_on_it) {
  pool_rig pool;
  EXPECT_EQ(pool.threads(), 0);
  const auto work = make_job([&] {
    EXPECT_FALSE(pool.events.on_loop_thread());
    std::this_thread::sleep_for(5ms);
  });
  work->on_done = [&] {
    EXPECT_GE(in_ms(work->ran()), 4.99);
    EXPECT_GE(work->waited(), 0ms);
    if (++pool.done < 3) pool.submit(pool.disk, work);
  };
  pool.submit(pool.disk, work);
  EXPECT_THROW(pool.submit(pool.disk, work), std::logic_error);
  pool.events.run();
  EXPECT_THAT(pool.seen.where_ran(), ElementsAre("pending:test", "pending:test", "pending:test"));
}

TEST(pool, loses_no_job_and_no_wake_up_in_a_storm_of_submits_and_cancels) {
  pool_rig pool{{.idle_timeout = 100us}};
  const std::array queues{pool.disk, pool.events.pool().queue("/nfs"), thread_pool::cpu_queue};
  int submitted = 0;
  const std::function<void()> next = [&] {
    if (submitted == 6000) return;
    const auto turn = static_cast<std::size_t>(submitted++);
    const queue_id queue = queues.at(turn % 100 == 0 ? 2 : turn % 2);
    if (turn % 5 == 0) {
      const auto doomed = make_job({}, [] { ADD_FAILURE() << "a cancelled job was delivered"; });
      pool.submit(queue, doomed);
      pool.events.pool().cancel(*doomed);
    }
    pool.submit(queue, make_job({}, [&] {
                  ++pool.done;
                  next();
                }));
  };
  for (int i = 0; i < 3; ++i) next();
  pool.events.run();
  EXPECT_EQ(pool.done, 6000);
}

TEST(pool, grows_to_its_bound_when_jobs_block_and_then_shrinks) {
  pool_rig pool{{.threads_per_queue = 20, .idle_timeout = 20ms}};
  for (int i = 0; i < 30; ++i) pool.submit(pool.disk, pool.hanging_job());
  ASSERT_TRUE(pool.hang->reached_by(20));
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(pool.status_of(pool.disk).running(), 20);
  EXPECT_EQ(pool.status_of(pool.disk).waiting(), 10);
  pool.hang->open();
  pool.events.run();
  EXPECT_EQ(pool.done, 30);
  EXPECT_TRUE(soon([&] { return pool.threads() == 0; }));

  pool.submit(pool.disk, pool.hanging_job());
  pool.events.run();
  EXPECT_EQ(pool.done, 31);
}

TEST(pool, can_keep_a_thread_of_each_kind_from_the_start) {
  pool_rig pool{{.idle_timeout = 1ms, .keep_first_threads = true}};
  EXPECT_EQ(pool.threads(), 2);
  for (int i = 0; i < 5; ++i) pool.submit(pool.disk, pool.hanging_job());
  ASSERT_TRUE(pool.hang->reached_by(5));
  pool.hang->open();
  pool.events.run();
  EXPECT_TRUE(soon([&] { return pool.threads() == 2; }));
  std::this_thread::sleep_for(5ms);
  EXPECT_EQ(pool.threads(), 2);
}

TEST(pool, a_hung_queue_with_every_thread_does_not_hold_up_another) {
  pool_rig pool{{.total_threads = 8}};
  for (int i = 0; i < 50; ++i) pool.submit(pool.disk, pool.hanging_job(), {.referenced = false});
  ASSERT_TRUE(pool.hang->reached_by(8));
  pool.submit(pool.events.pool().queue("/healthy"), make_job({}, pool.note("served")));
  pool.events.run();
  EXPECT_THAT(pool.log, ElementsAre("served"));
  EXPECT_EQ(pool.hang->arrived(), 8);
}

TEST(pool, one_hung_job_does_not_hold_up_its_own_queue) {
  pool_rig pool;
  pool.submit(pool.disk, pool.hanging_job(), {.referenced = false});
  pool.submit(pool.disk, make_job({}, pool.note("served")));
  pool.events.run();
  EXPECT_THAT(pool.log, ElementsAre("served"));
}

// A submitter that sees a worker awake tells nobody else, though that worker may not start the job.
TEST(pool, a_job_behind_a_hung_one_is_not_forgotten_by_a_worker_on_its_way_to_rest) {
  for (int chain = 1; chain <= 60; ++chain) {
    pool_rig pool;
    const queue_id healthy = pool.events.pool().queue("/healthy");
    pool.submit(pool.disk, pool.hanging_job(), {.referenced = false});
    ASSERT_TRUE(pool.hang->reached_by(1));
    pool.submit(healthy, make_job());
    pool.events.run();
    std::this_thread::sleep_for(3ms);  // for the supervisor to doze off

    const auto behind = make_job();
    const auto quick = make_job();
    quick->on_done = [&] {
      const bool more = ++pool.done < chain;
      pool.submit(more ? healthy : pool.disk, more ? quick : behind);
    };
    pool.submit(healthy, quick);
    pool.events.run();
    ASSERT_LT(in_ms(behind->waited()), 700) << "after a chain of " << chain;
  }
}

TEST(pool, a_full_queue_refuses_and_a_cancel_frees_the_place_and_the_memory) {
  pool_rig pool{{.threads_per_queue = 1, .queue_length = 1}};
  pool.submit(pool.disk, pool.hanging_job(), {.referenced = false});
  ASSERT_TRUE(pool.hang->reached_by(1));
  auto waiting = make_job([] { ADD_FAILURE() << "a dropped job ran"; });
  EXPECT_TRUE(pool.submit(pool.disk, waiting));
  EXPECT_FALSE(pool.submit(pool.disk, make_job()));
  EXPECT_EQ(pool.status_of(pool.disk).refused.get(), 1);

  pool.events.pool().cancel(*waiting);
  EXPECT_EQ(pool.events.kept_alive_by().jobs, 0);
  EXPECT_TRUE(pool.submit(pool.disk, make_job()));
  EXPECT_TRUE(pool.submit(pool.disk, make_job(), {.bounded = false}));
  const std::weak_ptr<job> memory = std::exchange(waiting, nullptr);
  EXPECT_TRUE(soon([&] { return pool.events.run_turn(false) && memory.expired(); }));
}

TEST(pool, a_cancelled_running_job_is_released_on_the_loop_and_not_delivered) {
  pool_rig pool;
  auto work = pool.hanging_job();
  std::atomic<bool> released_on_loop{false};
  const auto on_release = [&](void*) { released_on_loop = pool.events.on_loop_thread(); };
  work->on_done = [&pool, guard = std::shared_ptr<void>{nullptr, on_release}] { ++pool.done; };
  pool.submit(pool.disk, work);
  ASSERT_TRUE(pool.hang->reached_by(1));
  pool.events.pool().cancel(*work);
  pool.events.pool().cancel(*std::exchange(work, nullptr));
  pool.events.run();
  pool.hang->open();
  EXPECT_TRUE(soon([&] { return !pool.events.run_turn(false) && released_on_loop; }));
  EXPECT_EQ(pool.done, 0);
}

TEST(pool, tells_how_long_a_queue_has_gone_unanswered) {
  manual_time time;
  pool_rig pool{{}, &time};
  const auto unanswered = [&] {
    pool.events.read_clock();
    return pool.events.pool().unanswered_for(pool.disk);
  };
  time.advance(1h);
  EXPECT_EQ(unanswered(), 0s);
  pool.submit(pool.disk, pool.hanging_job(), {.referenced = false});
  time.advance(3s);
  EXPECT_EQ(unanswered(), 3s);

  pool.submit(pool.disk, make_job());
  pool.events.run();
  time.advance(1s);
  EXPECT_EQ(unanswered(), 1s);

  pool.hang->open();
  ASSERT_TRUE(soon([&] { return !pool.events.run_turn(false) && pool.done == 1; }));
  time.advance(1s);
  EXPECT_EQ(unanswered(), 0s);
}

TEST(pool, reports_a_stuck_job_once_and_a_quick_one_never) {
  std::atomic<int> reports{0};
  pool_rig pool{{.stuck_after = 100ms, .on_stuck = [&](const stuck_job& stuck) {
                   EXPECT_EQ(stuck.op.view(), "test");
                   EXPECT_EQ(stuck.queue, "/disk");
                   EXPECT_EQ(stuck.subject, "/disk/file");
                   EXPECT_GE(stuck.duration, 100ms);
                   ++reports;
                 }}};
  const auto work = pool.hanging_job();
  work->path = "/disk/file";
  pool.submit(pool.disk, make_job());
  pool.submit(pool.disk, work);
  ASSERT_TRUE(soon([&] { return reports != 0; }));
  EXPECT_EQ(pool.status_of(pool.disk).stuck.get(), 1);
  std::this_thread::sleep_for(50ms);
  pool.hang->open();
  pool.events.run();
  EXPECT_EQ(reports, 1);
  EXPECT_EQ(pool.status_of(pool.disk).stuck.get(), 0);
}

TEST(pool, destruction_does_not_wait_for_a_stuck_thread) {
  const auto hang = std::make_shared<gate>();
  std::weak_ptr<job> never_started;
  std::shared_ptr<const loop_status> status;
  {
    pool_rig pool{{.threads_per_queue = 1}};
    status = pool.events.status();
    pool.submit(pool.disk, make_job([hang] { hang->pass(); }));
    const auto waiting = make_job();
    never_started = waiting;
    pool.submit(pool.disk, waiting);
    ASSERT_TRUE(hang->reached_by(1));
  }
  EXPECT_TRUE(never_started.expired());
  EXPECT_EQ(status->pool.threads, 1);
  hang->open();
  EXPECT_TRUE(soon([&] { return status->pool.threads == 0; }));
}

TEST(pool, survives_when_the_system_refuses_threads) {
  pool_rig pool{{.stack_size = std::size_t{1} << 46U}};
  const auto work = make_job();
  pool.submit(pool.disk, work);
  EXPECT_TRUE(soon([&] { return pool.events.status()->pool.thread_failures.get() > 3; }));
  EXPECT_EQ(pool.status_of(pool.disk).waiting(), 1);
  pool.events.pool().cancel(*work);
  EXPECT_TRUE(soon([&] { return !pool.events.run_turn(false) && work.use_count() == 1; }));
}

TEST(pool, an_exception_from_work_leaves_run) {
  pool_rig pool;
  pool.submit(pool.disk, make_job([] { throw std::runtime_error{"failed"}; }, pool.note("done")));
  EXPECT_THROW(pool.events.run(), std::runtime_error);
  pool.events.run();
  EXPECT_THAT(pool.log, IsEmpty());
}

TEST(pool, labels_beyond_sixteen_share_a_queue) {
  pool_rig pool;
  thread_pool& threads = pool.events.pool();
  for (int i = 1; i < 16; ++i) {
    EXPECT_NE(threads.queue(std::to_string(i)), thread_pool::other_queue);
  }
  EXPECT_EQ(threads.queue("one too many"), thread_pool::other_queue);
  EXPECT_EQ(threads.queue("/disk"), pool.disk);
}

TEST(pool, threads_are_named_and_deaf_to_signals_and_compute_at_low_priority) {
  pool_rig pool;
  const int normal = ::getpriority(PRIO_PROCESS, 0);
  const auto check = [](const std::string& title, int priority) {
    return make_job([=] {
      std::array<char, 16> own{};
      ::pthread_getname_np(::pthread_self(), own.data(), own.size());
      EXPECT_EQ(own.data(), title);
      sigset_t blocked;
      ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(::sigismember(&blocked, SIGTERM), 1);
      EXPECT_EQ(::getpriority(PRIO_PROCESS, 0), priority);
    });
  };
  pool.submit(pool.disk, check("loop-worker", normal));
  pool.submit(thread_pool::cpu_queue, check("loop-cpu", std::min(normal + 10, 19)));
  pool.events.run();
  EXPECT_EQ(pool.seen.callbacks.size(), 2);
}

}  // namespace
}  // namespace loopserve::testing
