#include "server/admin/live_figures.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace loopserve::admin {
namespace {

constexpr std::chrono::seconds detailed_view{3};

double per_second(std::uint64_t count, const stretch& span) {
  return span.length() > duration::zero() ? static_cast<double>(count) / span.seconds() : 0;
}

double share_of(duration part, const stretch& span) {
  return span.length() > duration::zero() ? to_seconds(part) / span.seconds() : 0;
}

boost::json::object rates_of(const stretch& span) {
  std::size_t waiting = 0;
  std::size_t running = 0;
  for (const auto& queue : span.to.loop.queues) {
    waiting += queue.waiting;
    running += queue.running;
  }
  const metrics::histogram_snapshot lag = span.lag();
  return {{"busy", span.to.loop.utilisation_since(span.from.loop)},
          {"turns", per_second(span.to.loop.turns - span.from.loop.turns, span)},
          {"lag_mean", lag.mean()},
          // The histogram learns of a stall only when it ends.
          {"lag_p99", std::max(lag.quantile(0.99), to_seconds(span.to.current_stall))},
          {"requests", per_second(span.increase(&vitals::requests), span)},
          {"errors", per_second(span.increase(&vitals::server_errors), span)},
          {"connections", span.to.connections},
          {"jobs_waiting", waiting},
          {"jobs_running", running},
          {"blocked_transfers", span.to.blocked_transfers}};
}

boost::json::array series_of(const recent_past& past) {
  boost::json::array series;
  const auto& readings = past.readings();
  for (std::size_t i = 1; i < readings.size(); ++i) {
    const stretch step{readings[i - 1], readings[i]};
    // Rates over a moment are mostly noise.
    if (step.length() < std::chrono::milliseconds{250}) continue;
    boost::json::object point = rates_of(step);
    point["age"] = stretch{step.to, readings.back()}.seconds();
    series.push_back(std::move(point));
  }
  return series;
}

}  // namespace

std::string live_figures(const recent_past& past, bool drills) {
  const stretch lately = past.last(detailed_view);
  boost::json::object phases;
  for (const phase each : all_phases) {
    phases[to_string(each)] =
        share_of(lately.to.loop.time_in[each] - lately.from.loop.time_in[each], lately);
  }
  boost::json::array handlers;
  for (const auto& each : lately.handlers()) {
    handlers.push_back({{"name", each.name},
                        {"calls", per_second(each.calls, lately)},
                        {"share", share_of(each.ran, lately)},
                        {"wait", to_seconds(each.waited) / static_cast<double>(each.calls)}});
  }
  return boost::json::serialize(
      boost::json::object{{"drills", drills},
                          {"stalled_for", to_seconds(lately.to.current_stall)},
                          {"now", rates_of(lately)},
                          {"phases", std::move(phases)},
                          {"handlers", std::move(handlers)},
                          {"series", series_of(past)}});
}

}  // namespace loopserve::admin
