#pragma once

#include <atomic>

namespace loopserve::admin {

/// What `/readyz` reports. Any thread may write or read it.
struct readiness_state {
  std::atomic<bool> root_open{false};
  std::atomic<bool> stopping{false};
};

}  // namespace loopserve::admin
