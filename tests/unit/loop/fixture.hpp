#pragma once

#include <sys/wait.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <loopserve/loop.hpp>
#include <loopserve/status.hpp>

namespace loopserve::testing {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline double in_ms(duration span) { return to_seconds(span) * 1000; }

/// Waits for what another thread is about to do.
inline bool soon(const std::function<bool()>& condition) {
  const time_point deadline = clock::now() + 10s;
  while (!condition()) {
    if (clock::now() > deadline) return false;
    std::this_thread::sleep_for(200us);
  }
  return true;
}

inline void spin_for(duration length) {
  for (const time_point until = clock::now() + length; clock::now() < until;) {
  }
}

struct command_result {
  int status = -1;
  std::string output;
};

inline command_result run_command(const std::string& command) {
  command_result result;
  FILE* pipe = ::popen((command + " 2>&1").c_str(), "r");
  if (pipe == nullptr) return result;
  std::array<char, 4096> block{};
  while (const std::size_t got = std::fread(block.data(), 1, block.size(), pipe)) {
    result.output.append(block.data(), got);
  }
  const int status = ::pclose(pipe);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return result;
}

/// Holds threads until it is opened.
class gate {
 public:
  void pass() {
    std::unique_lock lock{mutex_};
    ++arrived_;
    opened_.wait(lock, [this] { return open_; });
  }

  void open() {
    const std::scoped_lock lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

  bool reached_by(int count) const {
    return soon([&] { return arrived_ >= count; });
  }
  int arrived() const { return arrived_; }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  std::atomic<int> arrived_{0};
  bool open_ = false;
};

struct scripted_job final : job {
  std::function<void()> on_work;
  std::function<void()> on_done;
  std::string path;

  void work() override {
    if (on_work) on_work();
  }
  void done() override {
    if (on_done) on_done();
  }
  std::string_view subject() const override { return path; }
};

inline std::shared_ptr<scripted_job> make_job(std::function<void()> work = {},
                                              std::function<void()> done = {}) {
  auto made = std::make_shared<scripted_job>();
  made->on_work = std::move(work);
  made->on_done = std::move(done);
  return made;
}

/// Remembers all that a loop tells its observers.
struct witness final : observer {
  std::vector<callback_record> callbacks;
  std::vector<turn_record> turns;
  std::vector<busy_period> periods;

  void on_callback(const callback_record& record) override { callbacks.push_back(record); }
  void on_turn(const turn_record& record) override { turns.push_back(record); }
  void on_busy_period(const busy_period& period) override { periods.push_back(period); }

  /// Each as "phase:handler".
  std::vector<std::string> where_ran() const {
    std::vector<std::string> all;
    all.reserve(callbacks.size());
    for (const callback_record& each : callbacks) {
      all.push_back(std::string{to_string(each.ran_in)} + ':' + each.handler.c_str());
    }
    return all;
  }
};

/// A loop with a log for its callbacks to write to.
struct rig {
  explicit rig(loop_options options = {}) : events{context, std::move(options)} {
    events.add_observer(seen);
  }

  auto note(std::string text) {
    return [this, text = std::move(text)] { log.push_back(text); };
  }

  std::vector<std::string> log;
  witness seen;
  asio::io_context context;
  loop events;
};

struct real_time_test : ::testing::Test, rig {};

struct manual_clock_holder {
  manual_time time;
};

struct manual_time_test : ::testing::Test, manual_clock_holder, rig {
  manual_time_test() : rig{{.time = &time}} {}

  time_point start = time.now();
};

}  // namespace loopserve::testing
