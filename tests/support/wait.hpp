#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace loopserve::testing {

using namespace std::chrono_literals;

/// How long to wait for something that should happen at once. It only matters when a test fails.
inline constexpr std::chrono::milliseconds patience = 15s;

class stopwatch {
 public:
  std::chrono::steady_clock::duration elapsed() const {
    return std::chrono::steady_clock::now() - start_;
  }
  double seconds() const { return std::chrono::duration<double>(elapsed()).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Polls until the condition holds. Returns false if it did not in time.
[[nodiscard]] inline bool eventually(const std::function<bool()>& condition,
                                     std::chrono::milliseconds limit = patience) {
  const stopwatch waited;
  while (!condition()) {
    if (waited.elapsed() > limit) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

}  // namespace loopserve::testing
