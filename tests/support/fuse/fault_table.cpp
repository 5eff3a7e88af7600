#include "tests/support/fuse/fault_table.hpp"

#include <fnmatch.h>

#include <thread>
#include <utility>

namespace loopserve::fault_volume {
namespace {

bool matches(const std::string& glob, const std::string& path) {
  return glob.empty() || ::fnmatch(glob.c_str(), path.c_str(), 0) == 0;
}

}  // namespace

void fault_table::add(fault rule) {
  const std::lock_guard lock(mutex_);
  faults_.push_back(std::move(rule));
}

void fault_table::release_hangs() {
  const std::lock_guard lock(mutex_);
  std::erase_if(faults_, [](const fault& rule) { return rule.hang; });
  faults_removed_.notify_all();
}

void fault_table::clear() {
  const std::lock_guard lock(mutex_);
  faults_.clear();
  faults_removed_.notify_all();
}

int fault_table::admit(operation op, const std::string& path) {
  std::unique_lock lock(mutex_);
  // Entries are never erased, so the reference outlives the wait.
  tally& seen = tallies_[path];
  ++seen.calls.at(static_cast<std::size_t>(op));

  fault outcome;
  ++seen.held;
  faults_removed_.wait(lock, [&] {
    outcome = combined_fault(op, path);
    return !outcome.hang;
  });
  --seen.held;
  lock.unlock();

  std::this_thread::sleep_for(outcome.delay);
  return outcome.error;
}

void fault_table::count_bytes(const std::string& path, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  tallies_[path].bytes_read += bytes;
}

tally fault_table::counts(const std::string& glob) const {
  const std::lock_guard lock(mutex_);
  tally total;
  for (const auto& [path, seen] : tallies_) {
    if (!matches(glob, path)) continue;
    for (std::size_t op = 0; op < seen.calls.size(); ++op) total.calls.at(op) += seen.calls.at(op);
    total.bytes_read += seen.bytes_read;
    total.held += seen.held;
  }
  return total;
}

void fault_table::reset_counts() {
  const std::lock_guard lock(mutex_);
  for (auto& [path, seen] : tallies_) seen = tally{.held = seen.held};
}

fault fault_table::combined_fault(operation op, const std::string& path) const {
  fault combined;
  for (const fault& rule : faults_) {
    if (!rule.operations.test(static_cast<std::size_t>(op)) || !matches(rule.glob, path)) continue;
    combined.delay += rule.delay;
    combined.hang = combined.hang || rule.hang;
    if (rule.error != 0) combined.error = rule.error;
  }
  return combined;
}

}  // namespace loopserve::fault_volume
