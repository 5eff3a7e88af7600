#pragma once

#include <chrono>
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
  virtual ~record_queue() = default;

  /// Formats a bounded number of records into `out`. Returns whether there were any.
  virtual bool drain(spdlog::logger& out) = 0;
};

/// A thread that moves records from a queue to a descriptor through spdlog, in batches.
/// Writers share no lock and no thread, so a reader that blocks one stream blocks nothing else.
class writer {
 public:
  /// `pattern` is spdlog's.
  writer(std::shared_ptr<record_queue> queue, int fd, const char* thread_name,
         const std::string& pattern);
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;
  /// Writes what is queued. Gives up once the reader has taken nothing for two seconds.
  ~writer();

  /// Call after queueing a record. Never blocks; any thread.
  void notify();
  void count_dropped();
  /// Lines lost to a full queue or a failed write.
  std::uint64_t dropped() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
  std::thread thread_;
};

}  // namespace loopserve::log
