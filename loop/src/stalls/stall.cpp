#include <ctime>

#include <loopserve/stall.hpp>

#include "json_object.hpp"

namespace loopserve {

namespace {

std::string to_rfc3339(std::chrono::system_clock::time_point when) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(when);
  const std::time_t seconds = std::chrono::system_clock::to_time_t(whole);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", &parts);
  const auto milliseconds = (when - whole) / std::chrono::milliseconds{1};
  return text.data() + std::to_string(1000 + milliseconds).substr(1) + 'Z';
}

std::string whole_milliseconds(duration span) {
  return detail::to_decimal(to_seconds(span) * 1000, 0) + " ms";
}

std::string explain_cause(const stall& record) {
  if (record.cause == stall_cause::cpu) return "computing";
  if (record.cause == stall_cause::blocked) {
    return record.system_call.empty() ? "blocked" : "blocked in " + record.system_call;
  }
  if (record.starved_by == starvation::throttled) return "starved by the cgroup's CPU quota";
  if (record.starved_by == starvation::stopped) return "starved: the process was stopped or paused";
  return "starved: other threads had the CPU";
}

}  // namespace

std::string_view to_string(stall_cause cause) {
  constexpr std::array<std::string_view, 3> names{"cpu", "blocked", "starved"};
  return names.at(static_cast<std::size_t>(cause));
}

std::string_view to_string(starvation reason) {
  constexpr std::array<std::string_view, 4> names{"", "throttled", "busy_host", "stopped"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string to_json(const stall& record) {
  std::string frames;
  for (const std::string& frame : record.stack) {
    frames += (frames.empty() ? "" : ",") + to_json_string(frame);
  }
  constexpr int places = 6;
  return detail::json_object{}
      .integer("id", record.id)
      .boolean("in_progress", record.in_progress)
      .text("start", to_rfc3339(record.started_at))
      .number("duration_seconds", to_seconds(record.duration), places)
      .text("phase", to_string(record.phase))
      .text("handler", record.handler)
      .text("subject", record.subject)
      .text("cause", to_string(record.cause))
      .number("cpu_seconds", to_seconds(record.cpu), places)
      .number("blocked_seconds", to_seconds(record.blocked), places)
      .number("starved_seconds", to_seconds(record.starved), places)
      .text("system_call", record.system_call)
      .text("starved_by", to_string(record.starved_by))
      .integer("callbacks", record.callbacks)
      .number("longest_callback_seconds", to_seconds(record.longest_callback), places)
      .boolean("many_short_callbacks", record.many_short_callbacks)
      .text("summary", describe(record))
      .raw("stack", '[' + frames + ']')
      .str();
}

std::string describe(const stall& record) {
  std::string text =
      record.in_progress ? "the loop has been stalled for " : "the loop stalled for ";
  text += whole_milliseconds(record.duration) + " in " + std::string{to_string(record.phase)};
  if (record.many_short_callbacks) {
    text += ", running " + std::to_string(record.callbacks) + " short callbacks";
  } else if (!record.handler.empty()) {
    text += ", in " + record.handler;
  }
  return text + ", " + explain_cause(record);
}

}  // namespace loopserve
