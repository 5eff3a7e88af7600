#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/admin/vitals.hpp"

namespace loopserve::admin {

/// What a rule saw, in a sentence with figures. Empty if it has no complaint.
using evidence = std::optional<std::string>;

struct rule {
  std::string_view kind;  ///< the metric's label
  std::string_view title;
  evidence (*examine)(const recent_past&);
  std::string_view mend;
};

/// The gravest first.
std::span<const rule> all_rules();

}  // namespace loopserve::admin
