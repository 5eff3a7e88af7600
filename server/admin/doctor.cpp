#include "server/admin/doctor.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "server/admin/stall_report.hpp"
#include "server/log/escape.hpp"

namespace loopserve::admin {
namespace {

bool includes(const std::vector<finding>& findings, const rule* which) {
  return std::ranges::count(findings, which, &finding::broken) != 0;
}

std::string period_of(const recent_past& past) {
  if (past.whole().length() >= recent_past::reach) return "in the last minute";
  return fmt::format("in the {:.0f} s since the daemon started", past.whole().seconds());
}

std::string mention_stalls(const std::vector<stall>& stalls) {
  constexpr std::size_t most_named = 3;
  if (stalls.empty()) return "The loop did not stall.\n";
  std::string text = "Recent stalls, newest first; `loopserve stalls` has their stacks:\n";
  for (std::size_t i = 0; i < std::min(stalls.size(), most_named); ++i) {
    text += "  " + stall_summary(stalls[i]) + '\n';
  }
  if (stalls.size() > most_named)
    text += fmt::format("  and {} more\n", stalls.size() - most_named);
  return text;
}

}  // namespace

doctor_news doctor::examine(const recent_past& past) {
  doctor_news news;
  std::vector<finding> found;
  for (const rule& each : all_rules()) {
    const evidence seen = each.examine(past);
    const bool known = includes(findings_, &each);
    if (seen) found.push_back({&each, log::one_line(*seen)});
    if (seen && !known) {
      news.begun.push_back(fmt::format("doctor: {} began: {}. {}", each.kind, *seen, each.mend));
    } else if (!seen && known) {
      news.ended.push_back(fmt::format("doctor: {} ended", each.kind));
    }
  }
  findings_ = std::move(found);
  return news;
}

void doctor::collect(metrics::families& out) const {
  for (const rule& each : all_rules()) {
    out.gauge("doctor_findings", "1 if the doctor finds this in the last minute, or else 0.",
              {{"kind", each.kind}}, includes(findings_, &each) ? 1 : 0);
  }
}

std::string doctor::as_text(const recent_past& past) const {
  std::string text = findings_.empty()
                         ? fmt::format("All is well: no findings {}.\n", period_of(past))
                         : fmt::format("{} finding{} {}.\n\n", findings_.size(),
                                       findings_.size() == 1 ? "" : "s", period_of(past));
  for (const auto& [broken, seen] : findings_) {
    text += fmt::format("{} ({})\n  Evidence: {}.\n  Mend: {}\n\n", broken->title, broken->kind,
                        seen, broken->mend);
  }
  return text + mention_stalls(past.stalls());
}

std::string doctor::as_json(const recent_past& past) const {
  boost::json::array found;
  for (const auto& [broken, seen] : findings_) {
    found.push_back({{"kind", broken->kind},
                     {"title", broken->title},
                     {"evidence", seen},
                     {"mend", broken->mend}});
  }
  boost::json::array stalls;
  for (const stall& each : past.stalls()) stalls.emplace_back(stall_summary(each));
  return boost::json::serialize(boost::json::object{{"healthy", findings_.empty()},
                                                    {"window_seconds", past.whole().seconds()},
                                                    {"findings", std::move(found)},
                                                    {"stalls", std::move(stalls)}}) +
         '\n';
}

}  // namespace loopserve::admin
