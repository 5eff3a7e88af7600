#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include <loopserve/loop.hpp>

namespace loopserve {

struct offload_options {
  name op = "offload";
  queue_id queue = thread_pool::other_queue;
  /// What it works on, for stuck reports and the trace.
  std::string subject;
};

namespace detail {

template <class Work, class Done>
class function_job final : public job {
 public:
  function_job(Work work, Done done, std::string subject)
      : work_{std::move(work)}, done_{std::move(done)}, subject_{std::move(subject)} {}

  void work() override {
    try {
      if constexpr (std::is_void_v<result>) {
        work_();
      } else {
        value_ = work_();
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void done() override {
    if constexpr (std::is_void_v<result>) {
      done_(std::move(failure_));
    } else {
      done_(std::move(failure_), std::move(value_));
    }
  }

  void refuse() {
    failure_ = std::make_exception_ptr(std::system_error{
        std::make_error_code(std::errc::resource_unavailable_try_again), "the pool queue is full"});
    done();
  }

  std::string_view subject() const override { return subject_; }

 private:
  using result = std::invoke_result_t<Work&>;

  Work work_;
  Done done_;
  std::string subject_;
  std::conditional_t<std::is_void_v<result>, bool, result> value_{};
  std::exception_ptr failure_;
};

}  // namespace detail

/// Runs `work()` on the pool, then `done(std::exception_ptr, result)` in the pending phase; for
/// void work, `done(std::exception_ptr)`. If the queue is full, `done` gets a std::system_error of
/// EAGAIN, in the check phase.
template <class Work, class Done>
void offload(loop& owner, Work work, Done done, offload_options options = {}) {
  const auto task = std::make_shared<detail::function_job<Work, Done>>(
      std::move(work), std::move(done), std::move(options.subject));
  if (!owner.pool().submit(options.queue, options.op, task)) {
    owner.set_immediate(named(options.op, [task] { task->refuse(); }));
  }
}

struct read_file_options {
  /// A larger file fails with EFBIG.
  std::size_t max_size = std::size_t{1} << 30U;
  queue_id queue = thread_pool::other_queue;
};

namespace detail {

/// Blocks. Throws std::system_error.
std::string read_whole_file(const std::string& path, std::size_t max_size);
std::error_code to_error_code(const std::exception_ptr& failure);

}  // namespace detail

/// Reads a whole file on the pool, then calls `done(std::error_code, std::string)` on the loop.
template <class Done>
void read_file(loop& owner, const std::string& path, Done done, read_file_options options = {}) {
  offload(
      owner, [path, limit = options.max_size] { return detail::read_whole_file(path, limit); },
      [done = std::move(done)](const std::exception_ptr& failure, std::string&& contents) mutable {
        done(detail::to_error_code(failure), std::move(contents));
      },
      {.op = "read_file", .queue = options.queue, .subject = path});
}

}  // namespace loopserve
