#pragma once

#include <string>
#include <vector>

#include <loopserve/metrics/families.hpp>

#include "server/admin/rules.hpp"

namespace loopserve::admin {

struct finding {
  const rule* broken = nullptr;
  std::string evidence;
};

/// What one examination changed, as lines for the log.
struct doctor_news {
  std::vector<std::string> begun;
  std::vector<std::string> ended;
};

/// Applies the rules, and remembers what they found. For one thread.
class doctor {
 public:
  doctor_news examine(const recent_past& past);

  const std::vector<finding>& findings() const { return findings_; }
  void collect(metrics::families& out) const;

  /// `past` is what was last examined.
  std::string as_text(const recent_past& past) const;
  std::string as_json(const recent_past& past) const;

 private:
  std::vector<finding> findings_;
};

}  // namespace loopserve::admin
