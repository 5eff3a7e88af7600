#include <stdexcept>
#include <utility>

#include <loopserve/loop.hpp>
#include <loopserve/watchdog.hpp>

#include "stalls/lookout.hpp"
#include "stalls/reporter.hpp"
#include "stalls/running_stack.hpp"
#include "stalls/sampler.hpp"

namespace loopserve {

struct watchdog::parts {
  parts(loop& target, watchdog_options chosen) : watched{&target}, options{std::move(chosen)} {}

  loop* watched;
  watchdog_options options;
  std::shared_ptr<const loop_status> status = watched->status();
  detail::lookout lookout{*status, options.threshold, options.signal};
  detail::reporter reporter{options};
  detail::sampler sampler{*status, lookout, reporter, options};
};

watchdog::watchdog(loop& watched, watchdog_options options) {
  if (watched.status()->injected_time.load() != nullptr) {
    throw std::invalid_argument{"loopserve: the watchdog needs a loop on the real clock"};
  }
  if (options.threshold < std::chrono::milliseconds{1}) {
    throw std::invalid_argument{"loopserve: the stall threshold must be at least 1 ms"};
  }
  if (options.signal != 0) detail::claim_stack_signal(options.signal);
  parts_ = std::make_unique<parts>(watched, std::move(options));
  watched.add_observer(parts_->lookout);
  if (watched.on_loop_thread()) parts_->lookout.on_run(watched.now());
}

watchdog::~watchdog() { parts_->watched->remove_observer(parts_->lookout); }

std::vector<stall> watchdog::stalls() const {
  return parts_->reporter.records(parts_->status->busy_since.get());
}

duration watchdog::current_stall() const {
  // The clock first: if this thread is preempted in between, the age comes out short, not long.
  const time_point now = clock::now();
  const duration age = now - parts_->status->busy_since.get();
  return age >= parts_->options.threshold ? age : duration::zero();
}

stall_total watchdog::total(stall_cause cause) const { return parts_->reporter.total(cause); }

}  // namespace loopserve
