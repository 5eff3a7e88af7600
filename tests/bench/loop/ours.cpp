#include <memory>

#include <boost/asio/io_context.hpp>

#include <loopserve/flight_recorder.hpp>
#include <loopserve/loop.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

#include "workload.hpp"

namespace {

using loopserve::loop;

void set_next_immediate(loop& events, bench::tally& callbacks) {
  if (!callbacks.start_another()) return;
  events.set_immediate([&] {
    ++callbacks.ran;
    set_next_immediate(events, callbacks);
  });
}

void run_immediates(loop& events, bench::tally& callbacks, long at_a_time) {
  for (long i = 0; i < at_a_time; ++i) set_next_immediate(events, callbacks);
  events.run();
}

void run_timers(loop& events, bench::tally& callbacks) {
  for (long i = 0; callbacks.start_another(); ++i) {
    events.set_timeout(std::chrono::milliseconds{bench::timer_delay_ms(i)},
                       [&] { ++callbacks.ran; });
  }
  events.run();
}

class empty_job final : public loopserve::job {
 public:
  empty_job(loop& events, bench::tally& callbacks) : events_{&events}, callbacks_{&callbacks} {}

  static void submit_next(loop& events, bench::tally& callbacks) {
    if (!callbacks.start_another()) return;
    events.pool().submit(loopserve::thread_pool::other_queue, "empty",
                         std::make_shared<empty_job>(events, callbacks));
  }

  void work() override {}

  void done() override {
    ++callbacks_->ran;
    submit_next(*events_, *callbacks_);
  }

 private:
  loop* events_;
  bench::tally* callbacks_;
};

void run_jobs(loop& events, bench::tally& callbacks) {
  for (long i = 0; i < bench::jobs_at_a_time; ++i) empty_job::submit_next(events, callbacks);
  events.run();
}

}  // namespace

int main(int argc, char** argv) {
  boost::asio::io_context context{1};
  loopserve::metrics::loop_metrics metrics;
  loop events{context, {.observer = &metrics}};
  const loopserve::watchdog watchdog{events};
  const loopserve::flight_recorder recorder{events};

  const bench::workloads known{
      {"immediates",
       [&](auto& tally) { run_immediates(events, tally, bench::immediates_at_a_time); }},
      {"turns", [&](auto& tally) { run_immediates(events, tally, 1); }},
      {"timers", [&](auto& tally) { run_timers(events, tally); }},
      {"pool", [&](auto& tally) { run_jobs(events, tally); }}};
  return bench::run(loopserve::instruments_enabled ? "loopserve" : "loopserve-uninstrumented",
                    known, argc, argv);
}
