#pragma once

#include <string>

#include "server/admin/vitals.hpp"

namespace loopserve::admin {

/// What the live page draws, as JSON: the last few seconds in detail, and the minute as a series.
std::string live_figures(const recent_past& past, bool drills);

}  // namespace loopserve::admin
