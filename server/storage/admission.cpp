#include "server/storage/admission.hpp"

#include <algorithm>

namespace loopserve::storage {
namespace {

constexpr std::chrono::milliseconds least_patience{250};
// Answers slower than this are outages, and say nothing of the usual pace.
constexpr std::chrono::seconds slowest_pace{1};

}  // namespace

void admission::note(std::size_t ahead, duration waited, duration ran, time_point now) {
  if (waited + ran <= slowest_pace) pace_ = std::max(waited + ran, pace_ * 7 / 8);
  delay_.note(waited, now);
  if (delay_.limit() == duration::zero()) return;

  // The job shows how fast the queue moves. The aim is a little over the limit, since a queue on
  // which nothing is late counts as recovered, and would be let grow again.
  const double aim = 1.125 * to_seconds(delay_.limit());
  const double enough =
      static_cast<double>(ahead + 1) * aim / std::max(to_seconds(waited), aim / 8);
  enough_waiting_ += (enough - enough_waiting_) / 8;
}

duration admission::patience() const { return std::max<duration>(least_patience, 2 * pace_); }

}  // namespace loopserve::storage
