#include "server/admin/stall_report.hpp"

#include <algorithm>
#include <utility>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "server/http/target.hpp"
#include "server/log/escape.hpp"

namespace loopserve::admin {
namespace {

constexpr int stall_line_burst = 10;
constexpr std::chrono::seconds stall_line_period{10};
// Their length limits their rate, and one of them may be the last thing before a restart.
constexpr std::chrono::seconds always_logged{1};

std::string request_path(const stall& record) {
  return record.subject.empty() ? "" : std::string{http::split_target(record.subject).path};
}

std::string time_split(const stall& record) {
  return fmt::format("cpu {:.0f} ms, blocked {:.0f} ms, starved {:.0f} ms",
                     to_seconds(record.cpu) * 1000, to_seconds(record.blocked) * 1000,
                     to_seconds(record.starved) * 1000);
}

}  // namespace

std::string stall_summary(const stall& record) {
  const std::string path = request_path(record);
  return log::one_line(describe(record) + (path.empty() ? "" : ", serving " + path));
}

std::string stalls_as_json(const std::vector<stall>& records) {
  std::vector<std::string> objects;
  for (stall record : records) {
    record.subject = request_path(record);
    objects.push_back('\n' + to_json(record));
  }
  return fmt::format("{{\"stalls\":[{}]}}\n", fmt::join(objects, ","));
}

std::string stalls_as_text(const std::vector<stall>& records) {
  if (records.empty()) return "The loop has not stalled.\n";
  std::string text;
  for (const stall& record : records) {
    text += fmt::format("{}{:%FT%TZ} {}\n  {}\n", text.empty() ? "" : "\n",
                        fmt::gmtime(std::chrono::system_clock::to_time_t(record.started_at)),
                        stall_summary(record), time_split(record));
    for (const std::string& frame : record.stack) text += "    " + log::one_line(frame) + '\n';
  }
  return text;
}

std::optional<std::string> stall_log_filter::line_for(const stall& record) {
  allowance& allowed = allowances_[static_cast<std::size_t>(record.cause)];
  if (!record.in_progress && record.duration < always_logged) {
    const time_point repaid = std::max(allowed.repaid, record.begin) + stall_line_period;
    if (repaid > record.begin + stall_line_burst * stall_line_period) {
      ++allowed.left_out;
      return std::nullopt;
    }
    allowed.repaid = repaid;
  }
  std::string line = fmt::format("{} ({})", stall_summary(record), time_split(record));
  if (const std::uint64_t left_out = std::exchange(allowed.left_out, 0)) {
    line += fmt::format("; {} more with this cause were not logged", left_out);
  }
  if (!record.stack.empty()) line += fmt::format("; stack: {}", fmt::join(record.stack, " < "));
  return line;
}

}  // namespace loopserve::admin
