#include <algorithm>
#include <deque>
#include <mutex>
#include <stdexcept>

#include <loopserve/loop.hpp>
#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/status.hpp>

#include "lag_sampler.hpp"
#include "name_table.hpp"

namespace loopserve::metrics {

namespace {

constexpr std::size_t max_handler_names = 64;
constexpr std::size_t max_operation_series = 96;

template <class Number>
double number(Number value) {
  return static_cast<double>(value);
}

void add_handlers(families& out, const loop_snapshot& now) {
  for (const loop_snapshot::handler& each : now.handlers) {
    const labels tags{{"handler", each.name}};
    out.counter("loop_handler_calls_total", "Callbacks run, by name.", tags, number(each.calls));
    out.counter("loop_handler_seconds_total", "Time spent running callbacks, by name.", tags,
                to_seconds(each.ran));
    out.counter("loop_handler_wait_seconds_total",
                "Time that callbacks waited for the loop once they were ready, by name.", tags,
                to_seconds(each.waited));
  }
}

void add_handles(families& out, const handle_counts& handles) {
  const auto add = [&](std::string_view kind, const published<std::size_t>& count) {
    out.gauge("loop_handles", "Live handles, referenced or not, by kind.", {{"kind", kind}},
              number(count.get()));
  };
  add("timeout", handles.timeouts);
  add("interval", handles.intervals);
  add("immediate", handles.immediates);
  add("job", handles.jobs);
  add("open", handles.open);
  add("closing", handles.closing);
}

void add_queue(families& out, const loop_snapshot::queue& queue) {
  const labels mount{{"mount", queue.label}};
  out.gauge("pool_queue_depth", "Jobs waiting for a pool thread.", mount, number(queue.waiting));
  out.gauge("pool_busy_threads", "Pool threads running a job.", mount, number(queue.running));
  out.gauge("pool_stuck_threads", "Pool threads whose job has run past the limit.", mount,
            number(queue.stuck));
  out.gauge("pool_max_threads", "The most threads that one queue may use.", mount,
            number(queue.thread_limit));
  out.counter("pool_refused_total", "Jobs refused because the queue was full.", mount,
              number(queue.refused));
  out.counter("pool_dropped_total", "Jobs cancelled before they started.", mount,
              number(queue.dropped));
  for (const loop_snapshot::operation& each : queue.operations) {
    const labels tags{{"op", each.op}, {"mount", queue.label}};
    out.histogram("pool_wait_seconds", "Time that jobs waited for a pool thread.", tags,
                  each.waited);
    out.histogram("pool_job_duration_seconds", "Time that jobs ran on a pool thread.", tags,
                  each.ran);
  }
}

void add_pool(families& out, const loop_snapshot& now) {
  out.gauge("pool_threads", "Pool threads, busy or not.", {}, number(now.pool_threads));
  out.counter("pool_thread_failures_total", "Times that the system refused the pool a thread.", {},
              number(now.thread_failures));
  for (const loop_snapshot::queue& queue : now.queues) add_queue(out, queue);
}

duration total_of(const per_phase<duration>& time_in) {
  duration total{};
  for (const duration each : time_in.values) total += each;
  return total;
}

double utilisation_between(const per_phase<duration>& earlier, const per_phase<duration>& later) {
  const duration total = total_of(later) - total_of(earlier);
  if (total <= duration::zero()) return 0;
  return 1 - to_seconds(later[phase::idle] - earlier[phase::idle]) / to_seconds(total);
}

}  // namespace

duration loop_snapshot::busy() const { return total_of(time_in) - time_in[phase::idle]; }

double loop_snapshot::utilisation_since(const loop_snapshot& earlier) const {
  return utilisation_between(earlier.time_in, time_in);
}

struct loop_metrics::state {
  struct handler_totals {
    counter calls;
    published<duration> ran;
    published<duration> waited;
  };

  struct operation_times {
    duration_histogram waited;
    duration_histogram ran;
  };

  loop_metrics_options options;

  // Written by the loop.
  per_phase<duration_histogram> phase_durations;
  per_phase<count_histogram> queue_depths;
  lag_sampler lag;
  name_table<handler_totals, max_handler_names> handlers;
  name_table<operation_times, max_operation_series, pool_status::max_queues> operations;

  // Among readers only; the loop takes it once, before it runs.
  std::mutex mutex;
  std::shared_ptr<const loop_status> status = std::make_shared<loop_status>();
  throttling_reader throttling;
  bool attached = false;
  per_phase<duration> reported;
  std::deque<per_phase<duration>> recent{1};

  std::shared_ptr<const loop_status> read_phase_totals(loop_snapshot& into);
  double recent_utilisation(const per_phase<duration>& now);
};

std::shared_ptr<const loop_status> loop_metrics::state::read_phase_totals(loop_snapshot& into) {
  const std::scoped_lock lock{mutex};
  per_phase<duration> totals;
  // If this thread is preempted midway, the six are not of one moment.
  for (int attempt = 0; attempt < 4; ++attempt) {
    into.taken = status->now();
    for (const phase each : all_phases) totals[each] = status->time_in.read(each, into.taken);
    if (status->now() - into.taken < std::chrono::microseconds{20}) break;
  }
  // The loop may date the end of a phase just before a reading that saw it running, and
  // Prometheus takes any decrease for a restart.
  for (const phase each : all_phases) reported[each] = std::max(reported[each], totals[each]);
  into.time_in = reported;
  return status;
}

// Keeps a reading a second, so that the answer does not depend on how many scrapers there are.
double loop_metrics::state::recent_utilisation(const per_phase<duration>& now) {
  constexpr duration window = std::chrono::seconds{10};
  const std::scoped_lock lock{mutex};
  const auto age = [&](const per_phase<duration>& then) { return total_of(now) - total_of(then); };
  while (recent.size() > 1 && age(recent[1]) >= window) recent.pop_front();
  const double utilisation = utilisation_between(recent.front(), now);
  if (age(recent.back()) >= std::chrono::seconds{1}) recent.push_back(now);
  return utilisation;
}

loop_metrics::loop_metrics(loop_metrics_options options) : state_{std::make_unique<state>()} {
  state_->options = std::move(options);
}

loop_metrics::~loop_metrics() = default;

void loop_metrics::on_attach(loop& observed) {
  const std::scoped_lock lock{state_->mutex};
  if (std::exchange(state_->attached, true)) {
    throw std::logic_error{"loopserve: each loop needs a loop_metrics of its own"};
  }
  state_->status = observed.status();
}

void loop_metrics::on_run(time_point now) { state_->lag.resume(now); }
void loop_metrics::on_busy_period(const busy_period& period) { state_->lag.add(period); }

void loop_metrics::on_callback(const callback_record& record) {
  state::handler_totals& totals = state_->handlers.find(record.handler);
  totals.calls.add(record.count);
  totals.ran.add(record.end - record.begin);
  totals.waited.add((record.begin - record.ready) * record.count);
}

void loop_metrics::on_job(const job_record& record) {
  state::operation_times& times = state_->operations.find(record.op, record.queue);
  times.waited.observe(record.begin - record.submitted);
  times.ran.observe(record.end - record.begin);
}

void loop_metrics::on_turn(const turn_record& record) {
#pragma GCC unroll 6
  for (const phase each : all_phases) {
    if (record.spent[each] == duration::zero()) {
      state_->phase_durations[each].observe_zero();
    } else {
      state_->phase_durations[each].observe(record.spent[each]);
    }
    if (each != phase::idle) state_->queue_depths[each].observe(record.depth[each]);
  }
}

loop_snapshot loop_metrics::snapshot() const {
  loop_snapshot now;
  const std::shared_ptr<const loop_status> status = state_->read_phase_totals(now);
  now.throttling = state_->throttling.read();
  now.turns = status->turns.get();
  now.lag = state_->lag.histogram().snapshot();
  state_->handlers.for_each([&](name label, std::size_t, const state::handler_totals& totals) {
    now.handlers.push_back(
        {label.c_str(), totals.calls.value(), totals.ran.get(), totals.waited.get()});
  });

  now.pool_threads = status->pool.threads.load();
  now.thread_failures = status->pool.thread_failures.get();
  for (std::size_t i = 0; i < status->pool.queue_count.get(); ++i) {
    const queue_status& queue = status->pool.queues[i];
    now.queues.push_back({.label = queue.label,
                          .waiting = queue.waiting(),
                          .running = queue.running(),
                          .stuck = queue.stuck.get(),
                          .thread_limit = queue.thread_limit,
                          .length_limit = queue.length_limit,
                          .finished = queue.finished.get(),
                          .refused = queue.refused.get(),
                          .dropped = queue.dropped.get()});
  }
  state_->operations.for_each([&](name op, std::size_t queue, const state::operation_times& times) {
    if (queue >= now.queues.size()) return;  // made since the lines above
    now.queues[queue].operations.push_back(
        {op.c_str(), times.waited.snapshot(), times.ran.snapshot()});
  });
  return now;
}

std::vector<prometheus::MetricFamily> loop_metrics::Collect() const {
  const loop_snapshot now = snapshot();
  families out = state_->options.builder();

  for (const phase each : all_phases) {
    histogram_snapshot durations = state_->phase_durations[each].snapshot();
    durations.sum = to_seconds(now.time_in[each]);
    out.histogram("loop_phase_duration_seconds",
                  "Time in each phase per turn. The sums include the phase in progress.",
                  {{"phase", to_string(each)}}, durations);
    if (each == phase::idle) continue;
    out.histogram("loop_queue_depth", "Callbacks or events waiting as each phase starts.",
                  {{"queue", to_string(each)}}, state_->queue_depths[each]);
  }
  out.histogram("loop_lag_seconds", "How long an event arriving at a random instant waits.", {},
                now.lag);
  out.counter("loop_iterations_total", "Turns of the loop.", {}, number(now.turns));
  out.gauge("loop_utilization_ratio",
            "Share of the time not spent idle, since the latest scrape that is 10 s old.", {},
            state_->recent_utilisation(now.time_in));
  {
    const std::scoped_lock lock{state_->mutex};
    add_handles(out, state_->status->handles);
  }
  out.counter("loop_cpu_throttled_seconds_total",
              "Time that the process's cgroup was held back by its CPU quota.", {},
              to_seconds(now.throttling.throttled));
  add_handlers(out, now);
  add_pool(out, now);
  return std::move(out).take();
}

}  // namespace loopserve::metrics
