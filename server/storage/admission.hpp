#pragma once

#include <cstddef>

#include <loopserve/time.hpp>

#include "server/base/standing_delay.hpp"

namespace loopserve::storage {

/// Judges from its finished jobs how one mount's queue is doing, and whether it can take more.
class admission {
 public:
  explicit admission(duration overload_delay = {}) : delay_{overload_delay} {}

  /// Of a job that found `ahead` others waiting when it was submitted.
  void note(std::size_t ahead, duration waited, duration ran, time_point now);

  /// False if the queue has a standing delay, and `waiting` jobs are enough to keep it at that.
  bool admits(std::size_t waiting, time_point now) const {
    return !delay_.holds(now) || static_cast<double>(waiting) < enough_waiting_;
  }

  /// How long storage may owe an answer about a cached file before it counts as not answering.
  duration patience() const;

 private:
  standing_delay delay_;
  double enough_waiting_ = 0;
  duration pace_{};  // how long jobs have lately taken
};

}  // namespace loopserve::storage
