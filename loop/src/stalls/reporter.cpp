#include "stalls/reporter.hpp"

#include <utility>

#include "stalls/symbols.hpp"
#include "system.hpp"

namespace loopserve::detail {

reporter::reporter(const watchdog_options& options) : options_{&options} {
  thread_ = start_thread_or_throw("loop-reporter", [this] { run(); });
}

reporter::~reporter() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  wake_.notify_one();
  ::pthread_join(thread_, nullptr);
}

void reporter::submit(raw_stall found) {
  constexpr std::size_t most_queued = 256;
  {
    const std::scoped_lock lock{mutex_};
    // Counted here, so that the totals stay right if on_stall hangs and records are dropped.
    if (!found.record.in_progress) {
      stall_total& total = totals_.at(static_cast<std::size_t>(found.record.cause));
      ++total.count;
      total.time += found.record.duration;
    }
    const bool supersedes = !queue_.empty() && queue_.back().record.id == found.record.id;
    if (supersedes) queue_.pop_back();
    if (queue_.size() == most_queued) queue_.pop_front();
    queue_.push_back(std::move(found));
  }
  wake_.notify_one();
}

void reporter::run() {
  std::uint64_t last_announced = 0;
  std::unique_lock lock{mutex_};
  while (true) {
    wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    raw_stall next = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();

    stall& record = next.record;
    for (const std::uintptr_t address : next.addresses) record.stack.push_back(name_of(address));
    publish(record);
    const bool due = !record.in_progress || (record.duration >= options_->report_unfinished_after &&
                                             std::exchange(last_announced, record.id) != record.id);
    if (due && options_->on_stall) options_->on_stall(record);
    lock.lock();
  }
}

const std::string& reporter::name_of(std::uintptr_t address) {
  constexpr std::size_t most_names = 1024;
  if (names_.size() == most_names) names_.clear();
  const auto [entry, is_new] = names_.try_emplace(address);
  if (is_new) entry->second = function_name(address);
  return entry->second;
}

void reporter::publish(const stall& record) {
  const std::scoped_lock lock{mutex_};
  if (record.in_progress) {
    unfinished_ = record;
    return;
  }
  if (unfinished_ && unfinished_->id == record.id) unfinished_.reset();
  ended_.push_front(record);
  if (ended_.size() > options_->max_records) ended_.pop_back();
}

std::vector<stall> reporter::records(time_point busy_since) const {
  const std::scoped_lock lock{mutex_};
  std::vector<stall> all{ended_.begin(), ended_.end()};
  if (unfinished_ && unfinished_->begin == busy_since) all.insert(all.begin(), *unfinished_);
  return all;
}

stall_total reporter::total(stall_cause cause) const {
  const std::scoped_lock lock{mutex_};
  return totals_.at(static_cast<std::size_t>(cause));
}

}  // namespace loopserve::detail
