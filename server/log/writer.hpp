#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

namespace spdlog {
class logger;
}

namespace loopserve::log {

/// Holds records until the writer's thread comes for them.
class record_queue {
 public:
  struct batch {
    std::size_t lines = 0;
    bool more_waiting = false;
  };

  virtual ~record_queue() = default;

  /// Formats a bounded number of records into `out`, a line for each.
  virtual batch drain(spdlog::logger& out) = 0;
  /// How many records it has ever taken. Any thread.
  virtual std::uint64_t taken() const = 0;
};

/// When to stop waiting for a reader.
struct flush_limits {
  std::chrono::milliseconds stalled;  ///< with no line taken
  std::chrono::milliseconds total = std::chrono::hours{24};
};

/// A thread that moves records from a queue to a descriptor through spdlog, in batches.
/// Writers share no lock and no thread, so a reader that blocks one stream blocks nothing else.
class writer {
 public:
  /// `pattern` is spdlog's. With none, the queue logs each batch as one message of finished lines.
  writer(std::shared_ptr<record_queue> queue, int fd, const char* thread_name,
         const std::string& pattern = {});
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;
  /// Writes what is queued, unless the reader stops taking it.
  ~writer();

  /// Call after queueing a record. Never blocks; any thread.
  void notify();
  void count_dropped();
  /// Lines lost to a full queue or a failed write.
  std::uint64_t dropped() const;

  /// Waits for what is queued now to be written. Returns how many lines are left. Any thread.
  std::uint64_t flush(const flush_limits& limits) const;

 private:
  struct state;
  std::shared_ptr<state> state_;
  std::thread thread_;
};

}  // namespace loopserve::log
