#include "server/log/daemon_log.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include <spdlog/logger.h>

#include "server/log/escape.hpp"

namespace loopserve::log {

/// A lock-free stack that the writer takes whole and reverses.
class daemon_log::queue final : public record_queue {
 public:
  queue() = default;
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;
  ~queue() override { take_all(); }

  bool push(level severity, std::string message) {
    if (size_ >= capacity) return false;
    ++size_;
    auto* added = new record{std::chrono::system_clock::now(), severity, std::move(message), top_};
    while (!top_.compare_exchange_weak(added->next, added)) {
    }
    ++taken_;
    return true;
  }

  batch drain(spdlog::logger& out) override {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};
    auto records = take_all();
    std::ranges::reverse(records);
    for (const auto& each : records) {
      const record& line = *each;
      out.log(line.time, {}, levels[static_cast<std::size_t>(line.severity)],
              one_line(line.message));
    }
    return {.lines = records.size()};
  }

  std::uint64_t taken() const override { return taken_; }

 private:
  static constexpr std::size_t capacity = 1024;

  struct record {
    std::chrono::system_clock::time_point time;
    level severity;
    std::string message;
    record* next;
  };

  std::vector<std::unique_ptr<record>> take_all() {
    std::vector<std::unique_ptr<record>> taken;
    for (record* each = top_.exchange(nullptr); each != nullptr; each = each->next) {
      taken.emplace_back(each);
    }
    size_ -= taken.size();
    return taken;
  }

  std::atomic<record*> top_{nullptr};
  std::atomic<std::size_t> size_{0};
  std::atomic<std::uint64_t> taken_{0};
};

daemon_log::daemon_log(int fd, level threshold)
    : threshold_{threshold},
      queue_{std::make_shared<queue>()},
      writer_{queue_, fd, "daemon-log", "%Y-%m-%dT%H:%M:%S.%eZ %l %v"} {}

void daemon_log::write(level severity, std::string message) {
  if (severity < threshold_) return;
  if (queue_->push(severity, std::move(message))) {
    writer_.notify();
  } else {
    writer_.count_dropped();
  }
}

}  // namespace loopserve::log
