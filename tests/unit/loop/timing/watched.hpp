#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <vector>

#include <loopserve/watchdog.hpp>

#include "tests/support/sanitized.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {

/// Runs a loop under a watchdog, and returns the stalls that ended, oldest first.
inline std::vector<stall> stalls_during(const std::function<void(loop&)>& set_up,
                                        watchdog_options options = {}) {
  asio::io_context context;
  loop events{context};
  std::vector<stall> ended;
  options.on_stall = [&](const stall& record) {
    if (!record.in_progress) ended.push_back(record);
  };
  {
    const watchdog watching{events, options};
    set_up(events);
    events.run();
  }
  return ended;
}

/// The stall that a fault caused.
///
/// On a shared machine the loop can really be starved by strangers, which is then the right answer
/// but not the one under test. So the fault is repeated until they leave it alone.
inline stall stall_from(const std::function<void(loop&)>& fault,
                        const watchdog_options& options = {}) {
  // Only root may. Others rely on the retries.
  const int priority = ::getpriority(PRIO_PROCESS, 0);
  ::setpriority(PRIO_PROCESS, 0, -10);
  stall longest;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::vector<stall> all = stalls_during(fault, options);
    if (all.empty()) break;
    longest = std::ranges::max(all, {}, &stall::duration);
    if (longest.starved_by != starvation::busy_host) break;
  }
  ::setpriority(PRIO_PROCESS, 0, priority);
  return longest;
}

}  // namespace loopserve::testing
