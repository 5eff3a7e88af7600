#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <loopserve/name.hpp>
#include <loopserve/time.hpp>

namespace loopserve {

class job;

namespace detail {

class pool_core;

enum class job_stage : std::uint8_t { outside, waiting, started, dropped };

/// The pool's bookkeeping, inside the job so that submitting allocates nothing.
struct job_ticket {
  job_ticket* next = nullptr;
  std::shared_ptr<job> owner;
  std::atomic<job_stage> stage{job_stage::outside};
  std::uint8_t queue = 0;
  std::uint32_t worker = 0;
  bool referenced = false;  // these two belong to the loop
  bool cancelled = false;
  name op;
  time_point submitted;
  time_point began;
  time_point ended;
  std::exception_ptr failure;
};

}  // namespace detail

/// Work for the pool. It can be submitted again once done() has been entered.
class job {
 public:
  job() = default;
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  virtual ~job() = default;

  /// Runs on a pool thread. If it throws, the exception leaves loop::run() in place of done().
  virtual void work() = 0;
  /// Runs on the loop, in the pending phase.
  virtual void done() = 0;
  /// What it works on, for stuck reports and the trace. Must not change while submitted.
  virtual std::string_view subject() const { return {}; }

  /// Time in the queue, and in work(). Valid in done().
  duration waited() const { return ticket_.began - ticket_.submitted; }
  duration ran() const { return ticket_.ended - ticket_.began; }

  /// For a long work() to call now and then: lets the loop run if it is waiting for this core.
  static void give_way();

 private:
  friend class detail::pool_core;
  detail::job_ticket ticket_;
};

struct stuck_job {
  name op;
  std::string queue;
  std::string subject;
  loopserve::duration duration{};
};

struct thread_pool_options {
  /// A job that has run for this long counts as stuck.
  duration stuck_after = std::chrono::seconds{10};
  /// Called once for each stuck job, on the pool's supervising thread. Must not block or throw.
  std::function<void(const stuck_job&)> on_stuck;
  std::size_t threads_per_queue = 128;
  /// Over all queues; yet each can always have four, so that hung ones cannot starve the rest.
  std::size_t total_threads = 512;
  /// Threads of the "cpu" queue. Zero: one fewer than the usable cores, from 1 to 4.
  std::size_t cpu_threads = 0;
  /// Jobs that may wait in one queue.
  std::size_t queue_length = 4096;
  /// A thread with nothing to do for this long ends.
  duration idle_timeout = std::chrono::seconds{10};
  /// Starts one thread for blocking work and one for the "cpu" queue at once, and never ends them,
  /// so that jobs still run if the system later refuses threads. If it refuses these, the loop's
  /// constructor throws std::system_error.
  bool keep_first_threads = false;
  std::size_t stack_size = std::size_t{256} * 1024;
};

// An alias, since clang-tidy takes a class of this name for a mistake wherever Boost.Container's
// own `pool_options` is declared.
using pool_options = thread_pool_options;

enum class queue_id : std::uint8_t {};

struct submit_options {
  /// Whether the job keeps the loop alive.
  bool referenced = true;
  /// False for work that must not be refused, such as closing a file.
  bool bounded = true;
};

/// Runs blocking work off the loop. Call it on the loop's thread only; it never blocks there.
class thread_pool {
 public:
  /// For computation: a few threads at low priority.
  static constexpr queue_id cpu_queue{0};
  /// For blocking work with no queue of its own.
  static constexpr queue_id other_queue{1};

  explicit thread_pool(detail::pool_core& core) : core_{&core} {}
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  ~thread_pool() = default;

  /// Finds or makes the queue with this label. After sixteen, new labels share `other_queue`.
  queue_id queue(std::string_view label);

  /// False if the queue is full. Throws std::logic_error if the job is still in the pool.
  bool submit(queue_id queue, name op, std::shared_ptr<job> work, submit_options options = {});

  /// done() will not be called, and the job stops keeping the loop alive. If it has not started
  /// it never will, and its place in the queue is free at once. Harmless on a job not in the pool.
  void cancel(job& work);

  /// How long the queue has had work with no job finishing; zero when it has none.
  duration unanswered_for(queue_id queue) const;

 private:
  detail::pool_core* core_;
};

}  // namespace loopserve
