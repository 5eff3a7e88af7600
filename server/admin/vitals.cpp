#include "server/admin/vitals.hpp"

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <optional>

#include <loopserve/metrics/process.hpp>

namespace loopserve::admin {
namespace {

constexpr std::chrono::milliseconds shortest_step{900};

duration thread_cpu_time() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

/// Calls `subtract` with each entry of `later` and its namesake in `earlier`, if it has one.
template <class Entry, class Subtract>
void subtract_namesakes(std::vector<Entry>& later, const std::vector<Entry>& earlier,
                        std::string Entry::* key, Subtract subtract) {
  for (Entry& each : later) {
    const auto before = std::ranges::find(earlier, each.*key, key);
    if (before != earlier.end()) subtract(each, *before);
  }
}

}  // namespace

std::vector<metrics::loop_snapshot::queue> stretch::queues() const {
  using queue = metrics::loop_snapshot::queue;
  using operation = metrics::loop_snapshot::operation;
  std::vector<queue> result = to.loop.queues;
  subtract_namesakes(result, from.loop.queues, &queue::label, [](queue& now, const queue& before) {
    now.finished -= before.finished;
    now.refused -= before.refused;
    now.dropped -= before.dropped;
    subtract_namesakes(now.operations, before.operations, &operation::op,
                       [](operation& later, const operation& earlier) {
                         later.waited = later.waited.since(earlier.waited);
                         later.ran = later.ran.since(earlier.ran);
                       });
  });
  return result;
}

std::vector<metrics::loop_snapshot::handler> stretch::handlers() const {
  using handler = metrics::loop_snapshot::handler;
  std::vector<handler> result = to.loop.handlers;
  subtract_namesakes(result, from.loop.handlers, &handler::name,
                     [](handler& now, const handler& before) {
                       now.calls -= before.calls;
                       now.ran -= before.ran;
                       now.waited -= before.waited;
                     });
  std::erase_if(result, [](const handler& each) { return each.calls == 0; });
  std::ranges::sort(result, std::ranges::greater{}, &handler::ran);
  return result;
}

void recent_past::add(vitals reading, std::vector<stall> stalls) {
  const std::size_t count = readings_.size();
  if (count > 1 && stretch{readings_[count - 2], readings_.back()}.length() < shortest_step) {
    readings_.pop_back();
  }
  readings_.push_back(std::move(reading));

  const time_point horizon = readings_.back().loop.taken - reach;
  while (readings_[1].loop.taken <= horizon) readings_.pop_front();
  stalls_ = std::move(stalls);
  std::erase_if(stalls_, [&](const stall& each) { return each.begin + each.duration < horizon; });
}

stretch recent_past::last(duration length) const {
  auto first = readings_.end() - 1;
  while (first != readings_.begin() && stretch{*first, readings_.back()}.length() < length) --first;
  return {*first, readings_.back()};
}

stretch recent_past::longest(const std::function<bool(const stretch&)>& holds) const {
  const vitals* best_from = &readings_.front();
  const vitals* best_to = best_from;
  const vitals* start = best_from;
  for (std::size_t i = 1; i < readings_.size(); ++i) {
    const vitals& end = readings_[i];
    if (!holds({readings_[i - 1], end})) {
      start = &end;
    } else if (stretch{*start, end}.length() >= stretch{*best_from, *best_to}.length()) {
      best_from = start;
      best_to = &end;
    }
  }
  return {*best_from, *best_to};
}

descriptor_use descriptor_counter::read(time_point now) {
  if (now < next_count_) return last_;
  const duration began = thread_cpu_time();
  std::optional<std::uint64_t> open;
  for (const auto& family : metrics::process_metrics{}.Collect()) {
    const auto value = [&] { return static_cast<std::uint64_t>(family.metric.at(0).gauge.value); };
    if (family.name == "process_open_fds") open = value();
    if (family.name == "process_max_fds") last_.limit = value();
  }
  // Counting can itself need a descriptor.
  last_.open = open.value_or(errno == EMFILE ? last_.limit : 0);
  next_count_ = now + (thread_cpu_time() - began) * 1000;
  return last_;
}

}  // namespace loopserve::admin
