#include "stalls/evidence.hpp"

#include <algorithm>

namespace loopserve::detail {

namespace {

duration span_of(const sighting& seen) { return seen.last_seen - seen.first_seen; }

// Time off the CPU counts as blocked only next to a sample that saw it so, and only if the kernel
// has not booked it as waiting for a CPU.
duration blocked_between(const thread_sample& earlier, const thread_sample& later) {
  if (!earlier.blocked && !later.blocked) return {};
  duration off_cpu = (later.taken - earlier.taken) - (later.cpu - earlier.cpu);
  if (earlier.run_queue && later.run_queue) off_cpu -= *later.run_queue - *earlier.run_queue;
  // What froze the watchdog for this long froze the whole process.
  constexpr duration frozen = std::chrono::milliseconds{30};
  if (later.overslept >= frozen) off_cpu -= later.overslept;
  return std::max(off_cpu, duration::zero());
}

}  // namespace

evidence::evidence(time_point begin, const scheduler_reading& before)
    : begin_{begin}, before_{before}, last_{.taken = begin} {}

void evidence::add(const thread_sample& sample) {
  blocked_ += blocked_between(last_, sample);
  const duration gap = sample.taken - last_.taken;
  if (!last_.blocked && !sample.blocked && gap <= 2 * longest_sample_gap) {
    seen_runnable_ += gap - (sample.cpu - last_.cpu);
    if (last_.run_queue && sample.run_queue) {
      unexplained_ += gap - (sample.cpu - last_.cpu) - (*sample.run_queue - *last_.run_queue);
    }
  }
  last_ = sample;
}

sighting& evidence::sighting_of(std::uint64_t serial, time_point now) {
  constexpr std::size_t most_kept = 16;
  if (sightings_.empty() || sightings_.back().serial != serial) {
    if (sightings_.size() == most_kept) {
      sightings_.erase(std::ranges::min_element(sightings_, {}, span_of));
    }
    // The first callback seen has most likely been running from the start.
    sightings_.push_back({.serial = serial, .first_seen = sightings_.empty() ? begin_ : now});
  }
  sightings_.back().last_seen = now;
  return sightings_.back();
}

const sighting* evidence::longest_sighting() const {
  return sightings_.empty() ? nullptr : &*std::ranges::max_element(sightings_, {}, span_of);
}

stall_outline evidence::outline_so_far(std::uint64_t callbacks) const {
  stall_outline outline{
      .begin = begin_, .end = last_.taken, .cpu = last_.cpu, .callbacks = callbacks};
  if (const sighting* seen = longest_sighting()) {
    outline.serial = seen->serial;
    outline.longest = span_of(*seen);
    outline.handler = seen->handler;
    outline.where = seen->where;
  }
  return outline;
}

// A callback that blocks often and briefly can do so between two samples that see it running.
// The claim is capped by the blocking that was seen, since a hypervisor takes time unbooked too.
duration evidence::blocked_unseen(const scheduler_reading& after) const {
  if (!after.run_queue || !last_.run_queue) return {};
  const duration booked_since = *after.run_queue - *last_.run_queue;
  return std::clamp(unexplained_ - booked_since - (after.throttled - before_.throttled),
                    duration::zero(), blocked_);
}

starvation evidence::explain_starvation(duration starved, const scheduler_reading& after) const {
  // Tested first, since the kernel may book throttled time as waiting for a CPU too.
  if (after.throttled - before_.throttled >= starved / 2) return starvation::throttled;
  if (!after.run_queue) return starvation::busy_host;
  // The kernel books a wait only once it is over, so one in progress shows only in the samples.
  const duration waited = *after.run_queue - before_.run_queue.value_or(duration{});
  return std::max(waited, seen_runnable_) >= starved / 2 ? starvation::busy_host
                                                         : starvation::stopped;
}

raw_stall evidence::conclude(const stall_outline& outline, const scheduler_reading& after) const {
  stall record{.begin = begin_,
               .duration = outline.end - begin_,
               .phase = outline.where,
               .handler = outline.handler.c_str(),
               .subject = outline.subject.str(),
               .callbacks = outline.callbacks,
               .longest_callback = outline.longest};
  record.many_short_callbacks = outline.callbacks > 4 && outline.longest < record.duration / 4;

  record.cpu = std::clamp(outline.cpu, duration::zero(), record.duration);
  if (record.phase != phase::idle) {
    const thread_sample end{.taken = outline.end,
                            .cpu = std::max(record.cpu, last_.cpu),
                            .overslept = outline.end - last_.taken - longest_sample_gap};
    record.blocked = std::min(blocked_ + blocked_between(last_, end) + blocked_unseen(after),
                              record.duration - record.cpu);
  }
  record.starved = record.duration - record.cpu - record.blocked;
  if (record.starved >= std::max(record.cpu, record.blocked)) {
    record.cause = stall_cause::starved;
    record.starved_by = explain_starvation(record.starved, after);
  } else {
    record.cause = record.cpu >= record.blocked ? stall_cause::cpu : stall_cause::blocked;
  }

  const auto same = std::ranges::find(sightings_, outline.serial, &sighting::serial);
  const sighting* seen = same != sightings_.end() ? &*same : longest_sighting();
  if (seen == nullptr) return {std::move(record), {}};
  // A callback can change its subject, so the one seen during the stall beats the last.
  if (seen->handler.view() == record.handler && !seen->subject.empty())
    record.subject = seen->subject;
  // Even when starved, a callback that took a good part of the time is worth finding.
  if (record.starved > record.duration * 3 / 4) return {std::move(record), {}};

  const auto stack =
      record.cpu >= record.blocked ? &sighting::running_stack : &sighting::blocked_stack;
  const auto has_stack = [&](const sighting& each) { return !(each.*stack).empty(); };
  if (!has_stack(*seen) && record.many_short_callbacks) {
    const auto any = std::ranges::find_if(sightings_, has_stack);
    if (any != sightings_.end()) seen = &*any;
  }
  if (record.cause == stall_cause::blocked) record.system_call = seen->system_call;
  return {std::move(record), seen->*stack};
}

}  // namespace loopserve::detail
