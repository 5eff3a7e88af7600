#include "server/log/writer.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>

#include <climits>
#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

namespace loopserve::log {

struct write_counts {
  std::atomic<std::uint64_t> writes{0};
  std::atomic<std::uint64_t> dropped{0};
};

namespace {

// While records keep coming the thread is never woken: it comes by itself at this period.
constexpr std::chrono::milliseconds batch_period{10};
constexpr std::chrono::seconds exit_patience{2};

/// Unlike spdlog's console sinks, it has no global mutex and does not flush each line.
class descriptor_sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  descriptor_sink(int fd, write_counts& counts) : fd_{fd}, counts_{&counts} {
    struct stat status{};
    is_pipe_ = ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    formatter_->format(message, batch_);
  }

  void flush_() override {
    std::string_view rest{batch_.data(), batch_.size()};
    while (!rest.empty()) {
      const ssize_t written = ::write(fd_, rest.data(), next_write_size(rest));
      if (written >= 0) {
        rest.remove_prefix(static_cast<std::size_t>(written));
        ++counts_->writes;
      } else if (errno == EAGAIN) {
        pollfd writable{.fd = fd_, .events = POLLOUT};
        ::poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        counts_->dropped += static_cast<std::uint64_t>(std::ranges::count(rest, '\n'));
        break;
      }
    }
    batch_.clear();
  }

  // Others may write to the same pipe, and only up to PIPE_BUF bytes are sure to stay together.
  std::size_t next_write_size(std::string_view lines) const {
    if (!is_pipe_ || lines.size() <= PIPE_BUF) return lines.size();
    const std::size_t end = lines.rfind('\n', PIPE_BUF - 1);
    return end != std::string_view::npos ? end + 1 : PIPE_BUF;
  }

  int fd_;
  bool is_pipe_;
  write_counts* counts_;
  spdlog::memory_buf_t batch_;
};

}  // namespace

struct writer::state {
  std::shared_ptr<record_queue> queue;
  write_counts counts;
  std::atomic<int> parked{0};
  std::atomic<bool> stopping{false};
  std::promise<void> finished;

  bool write_queued(spdlog::logger& out) const {
    bool any = false;
    for (; queue->drain(out); any = true) out.flush();
    return any;
  }

  void run(spdlog::logger& out) {
    while (!stopping) {
      if (write_queued(out)) {
        std::this_thread::sleep_for(batch_period);
        continue;
      }
      parked = 1;
      // A record queued just before `parked` was set came with no wake-up.
      if (!write_queued(out) && !stopping) parked.wait(1);
      parked = 0;
    }
    write_queued(out);
    finished.set_value();
  }
};

writer::writer(std::shared_ptr<record_queue> queue, int fd, const char* thread_name,
               const std::string& pattern)
    : state_{std::make_shared<state>()} {
  state_->queue = std::move(queue);
  thread_ = std::thread{[shared = state_, fd, thread_name, pattern] {
    ::pthread_setname_np(::pthread_self(), thread_name);
    spdlog::logger out{thread_name, std::make_shared<descriptor_sink>(fd, shared->counts)};
    out.set_formatter(
        std::make_unique<spdlog::pattern_formatter>(pattern, spdlog::pattern_time_type::utc));
    out.set_level(spdlog::level::trace);
    shared->run(out);
  }};
}

writer::~writer() {
  const std::future<void> finished = state_->finished.get_future();
  state_->stopping = true;
  notify();
  for (std::uint64_t seen = state_->counts.writes;
       finished.wait_for(exit_patience) != std::future_status::ready;) {
    const std::uint64_t before = std::exchange(seen, state_->counts.writes);
    if (seen == before) {
      thread_.detach();
      return;
    }
  }
  thread_.join();
}

void writer::notify() {
  if (state_->parked != 0 && state_->parked.exchange(0) != 0) state_->parked.notify_one();
}

void writer::count_dropped() { ++state_->counts.dropped; }

std::uint64_t writer::dropped() const { return state_->counts.dropped; }

}  // namespace loopserve::log
