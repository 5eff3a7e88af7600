#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/log/writer.hpp"

namespace loopserve::log {

enum class level { debug, info, warn, error };

/// The daemon's own log. Any thread may write to it, and none ever waits.
class daemon_log {
 public:
  daemon_log(int fd, level threshold);

  /// Control characters are escaped, so that a message is always one line.
  void write(level severity, std::string message);
  void debug(std::string message) { write(level::debug, std::move(message)); }
  void info(std::string message) { write(level::info, std::move(message)); }
  void warn(std::string message) { write(level::warn, std::move(message)); }
  void error(std::string message) { write(level::error, std::move(message)); }

  std::uint64_t dropped() const { return writer_.dropped(); }
  /// See writer::flush.
  std::uint64_t flush(const flush_limits& limits) const { return writer_.flush(limits); }

 private:
  class queue;

  level threshold_;
  std::shared_ptr<queue> queue_;
  writer writer_;
};

/// Keeps a message that each request could cause from flooding the log. For one thread.
class rate_limit {
 public:
  explicit rate_limit(std::chrono::seconds period) : period_{period} {}

  bool allows(std::chrono::steady_clock::time_point now) {
    if (now < next_) return false;
    next_ = now + period_;
    return true;
  }

 private:
  std::chrono::seconds period_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace loopserve::log
