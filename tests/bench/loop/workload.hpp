#pragma once

// The workloads of ours.cpp, libuv.cpp and node.js. Each runs a million callbacks:
//
//   immediates  1,000 at a time, each setting the next
//   turns       one immediate at a time, so a million turns of the loop
//   timers      all set at the start, with delays from 1 to 10 ms
//   pool        64 empty jobs at a time, each submitting the next when it comes back
//
// Usage: PROGRAM WORKLOAD [COUNT]. Prints one line of JSON.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <string>

namespace bench {

inline constexpr long immediates_at_a_time = 1000;
inline constexpr long jobs_at_a_time = 64;

constexpr long timer_delay_ms(long index) { return 1 + index % 10; }

/// Callbacks still to be started, and those that have run.
struct tally {
  long to_start = 0;
  long ran = 0;

  bool start_another() { return to_start-- > 0; }
};

using workloads = std::map<std::string, std::function<void(tally&)>>;

inline int run(const char* runtime, const workloads& known, int argc, char** argv) {
  const auto chosen = known.find(argc > 1 ? argv[1] : "");
  const long count = argc > 2 ? std::atol(argv[2]) : 1'000'000;
  if (chosen == known.end() || count <= 0) {
    std::fprintf(stderr, "usage: %s immediates|turns|timers|pool [COUNT]\n", argv[0]);
    return 2;
  }

  tally callbacks{.to_start = count};
  const std::clock_t cpu_began = std::clock();
  const auto began = std::chrono::steady_clock::now();
  chosen->second(callbacks);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  const double cpu = static_cast<double>(std::clock() - cpu_began) / CLOCKS_PER_SEC;
  if (callbacks.ran != count) {
    std::fprintf(stderr, "%ld callbacks ran, not %ld\n", callbacks.ran, count);
    return 1;
  }
  std::printf(R"({"runtime":"%s","workload":"%s","count":%ld,"seconds":%.6f,"cpu_seconds":%.6f})"
              "\n",
              runtime, chosen->first.c_str(), count, wall.count(), cpu);
  return 0;
}

}  // namespace bench
