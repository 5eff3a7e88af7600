#include "trace/chrome_trace.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "json_object.hpp"

namespace loopserve::detail {

namespace {

constexpr std::uint64_t loop_track = 1;
constexpr std::uint64_t stall_track = 2;
constexpr std::uint64_t first_worker_track = 10;

double in_microseconds(duration span) { return static_cast<double>(span.count()) / 1000; }

class trace_writer {
 public:
  explicit trace_writer(time_point origin) : origin_{origin} {}

  void name_track(std::uint64_t track, std::string_view title) {
    add(event("M", "thread_name", track).raw("args", json_object{}.text("name", title).str()));
  }

  void slice(std::uint64_t track, std::string_view category, std::string_view title,
             time_point begin, time_point end, const json_object& details = {}) {
    add(event("X", title, track)
            .text("cat", category)
            .number("ts", in_microseconds(begin - origin_), 3)
            .number("dur", in_microseconds(end - begin), 3)
            .raw("args", details.str()));
  }

  std::string str() const { return R"({"displayTimeUnit":"ns","traceEvents":[)" + text_ + "]}"; }

 private:
  json_object event(std::string_view type, std::string_view title, std::uint64_t track) const {
    json_object object;
    object.text("name", title).text("ph", type).integer("pid", process_).integer("tid", track);
    return object;
  }

  void add(const json_object& object) { text_ += (text_.empty() ? "\n" : ",\n") + object.str(); }

  time_point origin_;
  std::uint64_t process_ = static_cast<std::uint64_t>(::getpid());
  std::string text_;
};

template <class Event, class Key>
void sort_without_repeats(std::vector<Event>& events, Key key) {
  std::ranges::stable_sort(events, {}, key);
  const auto repeats = std::ranges::unique(events, {}, key);
  events.erase(repeats.begin(), repeats.end());
}

// Phases are not recorded: one is a run of callbacks, each starting where the last ended.
void write_callbacks(trace_writer& out, std::span<const loop_event> rest) {
  const auto breaks_phase = [](const loop_event& one, const loop_event& next) {
    return one.turn() != next.turn() || one.what() != next.what() || one.where() != next.where() ||
           one.end != next.begin;
  };
  while (!rest.empty()) {
    const auto last = std::ranges::adjacent_find(rest, breaks_phase);
    const auto run = last == rest.end() ? rest : std::span{rest.begin(), last + 1};
    rest = rest.subspan(run.size());

    const loop_event& first = run.front();
    out.slice(loop_track, "phase", to_string(first.where()), first.begin, run.back().end,
              json_object{}.integer("turn", first.turn()));
    if (first.what() == loop_event::kind::sleep) continue;
    for (const loop_event& each : run) {
      json_object details;
      if (each.what() == loop_event::kind::unfinished) details.boolean("in_progress", true);
      if (each.count() > 1) details.integer("calls", each.count());
      out.slice(loop_track, "callback", each.handler.view(), each.begin, each.end, details);
    }
  }
}

void write_jobs(trace_writer& out, const std::vector<job_event>& jobs, const pool_status& pool) {
  std::map<std::uint64_t, std::uint64_t> tracks;
  for (const job_event& each : jobs) {
    const auto [track, is_new] = tracks.emplace(each.worker, first_worker_track + tracks.size());
    if (is_new) out.name_track(track->second, "pool thread " + std::to_string(tracks.size()));
    out.slice(track->second, "job", each.op.view(), each.begin, each.end,
              json_object{}
                  .text("queue", pool.queues.at(each.queue).label)
                  .text("subject", each.subject.str())
                  .number("waited_us", in_microseconds(each.begin - each.submitted), 3));
  }
}

}  // namespace

std::string to_chrome_trace(std::vector<loop_event> events, std::vector<job_event> jobs,
                            const pool_status& pool) {
  sort_without_repeats(events, [](const loop_event& each) {
    return std::tuple{each.begin, each.end, each.facts, each.handler.view()};
  });
  sort_without_repeats(jobs,
                       [](const job_event& each) { return std::pair{each.begin, each.worker}; });
  // Counted from the first event, since a double cannot hold weeks of uptime to the nanosecond.
  trace_writer out{std::min(events.empty() ? time_point::max() : events.front().begin,
                            jobs.empty() ? time_point::max() : jobs.front().begin)};
  out.name_track(loop_track, "loop");
  out.name_track(stall_track, "stalls");

  const auto stalls = std::ranges::stable_partition(
      events, [](const loop_event& each) { return each.what() != loop_event::kind::stall; });
  write_callbacks(out, {events.begin(), stalls.begin()});
  for (const loop_event& each : stalls) {
    out.slice(stall_track, "stall", "stall", each.begin, each.end);
  }
  write_jobs(out, jobs, pool);
  return out.str();
}

}  // namespace loopserve::detail
