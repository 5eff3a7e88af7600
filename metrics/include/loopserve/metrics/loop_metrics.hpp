#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/instruments.hpp>
#include <loopserve/observer.hpp>
#include <loopserve/throttling.hpp>

namespace loopserve::metrics {

/// A loop's figures at one moment. Most only grow: subtract two snapshots to describe the time
/// between them, using histogram_snapshot::since() for the histograms.
struct loop_snapshot {
  struct handler {
    std::string name;
    std::uint64_t calls = 0;
    duration ran{};
    duration waited{};
  };

  struct operation {
    std::string op;
    histogram_snapshot waited;
    histogram_snapshot ran;
  };

  struct queue {
    std::string label;
    std::size_t waiting = 0;  ///< these three are the state now
    std::size_t running = 0;
    std::size_t stuck = 0;
    std::size_t thread_limit = 0;
    std::size_t length_limit = 0;
    std::uint64_t finished = 0;
    std::uint64_t refused = 0;
    std::uint64_t dropped = 0;
    std::vector<operation> operations;
  };

  time_point taken;
  std::uint64_t turns = 0;
  per_phase<duration> time_in;  ///< including the phase in progress
  histogram_snapshot lag;
  std::vector<handler> handlers;
  std::vector<queue> queues;
  std::size_t pool_threads = 0;
  std::uint64_t thread_failures = 0;
  cpu_throttling throttling;

  /// Time in all phases but idle.
  duration busy() const;
  /// The busy share of the time since `earlier`, from 0 to 1.
  double utilisation_since(const loop_snapshot& earlier) const;
};

struct loop_metrics_options {
  std::string prefix = "loopserve";
  /// If not empty, every sample has the label `loop` with this value.
  std::string loop;

  families builder() const {
    return families{prefix, loop.empty() ? labels{} : labels{{"loop", loop}}};
  }
};

/// The `loop_*` and `pool_*` metrics of the one loop that it observes.
/// Collect() and snapshot() work on any thread, and never wait for the loop. They read the
/// cgroup's files, so keep them off the loop itself.
class loop_metrics final : public observer, public prometheus::Collectable {
 public:
  explicit loop_metrics(loop_metrics_options options = {});
  loop_metrics(const loop_metrics&) = delete;
  loop_metrics& operator=(const loop_metrics&) = delete;
  ~loop_metrics() override;

  std::vector<prometheus::MetricFamily> Collect() const override;
  loop_snapshot snapshot() const;

  /// Throws std::logic_error for a second loop.
  void on_attach(loop& observed) override;
  void on_run(time_point now) override;
  void on_callback(const callback_record& record) override;
  void on_busy_period(const busy_period& period) override;
  void on_job(const job_record& record) override;
  void on_turn(const turn_record& record) override;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace loopserve::metrics
