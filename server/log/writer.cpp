#include "server/log/writer.hpp"

#include <pthread.h>

#include <atomic>
#include <utility>

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include "server/log/destination.hpp"

namespace loopserve::log {
namespace {

// While records keep coming the thread is never woken: it comes by itself at this period.
constexpr std::chrono::milliseconds batch_period{10};

}  // namespace

/// Gathers a batch. Unlike spdlog's console sinks, it has no global mutex and does not flush each
/// line.
class batch_sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit batch_sink(const std::string& pattern) : verbatim_{pattern.empty()} {
    if (verbatim_) return;
    formatter_ =
        std::make_unique<spdlog::pattern_formatter>(pattern, spdlog::pattern_time_type::utc);
  }

  /// Valid until the queue is next drained.
  std::string_view lines() const { return lines_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (!verbatim_) formatter_->format(message, formatted_);
    lines_ = verbatim_ ? std::string_view{message.payload.data(), message.payload.size()}
                       : std::string_view{formatted_.data(), formatted_.size()};
  }

  void flush_() override { formatted_.clear(); }

  bool verbatim_;
  spdlog::memory_buf_t formatted_;
  std::string_view lines_;
};

struct writer::state {
  state(std::shared_ptr<record_queue> records, int fd, const char* name, const std::string& pattern)
      : queue{std::move(records)},
        output{fd},
        sink{std::make_shared<batch_sink>(pattern)},
        logger{name, sink} {
    logger.set_level(spdlog::level::trace);
  }

  // It stops at a batch that empties the queue, since chasing the producer makes for tiny writes.
  bool write_queued() {
    for (bool any = false;; any = true) {
      const record_queue::batch next = queue->drain(logger);
      if (next.lines == 0) return any;
      output.write(sink->lines(), next.lines);
      logger.flush();
      if (!next.more_waiting) return true;
    }
  }

  void run() {
    ::pthread_setname_np(::pthread_self(), logger.name().c_str());
    while (!stopping) {
      if (write_queued()) {
        std::this_thread::sleep_for(batch_period);
        continue;
      }
      parked = 1;
      // A record queued just before `parked` was set came with no wake-up.
      if (!write_queued() && !stopping) parked.wait(1);
      parked = 0;
    }
  }

  std::shared_ptr<record_queue> queue;
  destination output;
  std::shared_ptr<batch_sink> sink;
  spdlog::logger logger;
  std::atomic<std::uint64_t> refused{0};
  std::atomic<int> parked{0};
  std::atomic<bool> stopping{false};
};

writer::writer(std::shared_ptr<record_queue> queue, int fd, const char* thread_name,
               const std::string& pattern)
    : state_{std::make_shared<state>(std::move(queue), fd, thread_name, pattern)},
      thread_{[shared = state_] { shared->run(); }} {}

writer::~writer() {
  const bool blocked = flush({.stalled = std::chrono::seconds{2}}) != 0;
  state_->stopping = true;
  notify();
  if (blocked) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void writer::notify() {
  if (state_->parked != 0 && state_->parked.exchange(0) != 0) state_->parked.notify_one();
}

void writer::count_dropped() { ++state_->refused; }

std::uint64_t writer::dropped() const { return state_->refused + state_->output.lost(); }

std::uint64_t writer::flush(const flush_limits& limits) const {
  const std::uint64_t goal = state_->queue->taken();
  const auto began = std::chrono::steady_clock::now();
  auto moved = began;
  for (std::uint64_t before = 0;;) {
    const auto now = std::chrono::steady_clock::now();
    const std::uint64_t done = state_->output.written() + state_->output.lost();
    if (done >= goal) return 0;
    if (std::exchange(before, done) != done) moved = now;
    if (now - moved >= limits.stalled || now - began >= limits.total) return goal - done;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace loopserve::log
