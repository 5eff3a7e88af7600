#include "server/storage/lookup.hpp"

#include <algorithm>

#include "server/storage/load_board.hpp"

namespace loopserve::storage {
namespace {

constexpr std::chrono::seconds probe_patience{1};

}  // namespace

lookup::~lookup() {
  if (load_ != nullptr) board_->drop_if_unwanted(leave());
}

http::storage_time lookup::time() const {
  http::storage_time spent = time_;
  if (load_ != nullptr && load_->job) {
    load_->job->account(spent, accounted_until_, board_->loop_->now());
  }
  return spent;
}

void lookup::enter(shared_load& load) {
  arrived_ = board_->catalog_->changes().now();
  accounted_until_ = board_->loop_->read_clock();
  // A large file is no copy: its bytes would have to come from the storage that does not answer.
  const std::shared_ptr<entry>* held = board_->catalog_->last_copy(load.path);
  if (held != nullptr && !(*held)->large &&
      ((*held)->kind <= entry_kind::folder || !is_counted())) {
    last_copy_ = *held;
  }
  load_ = &load;
  load.waiters.push_back(*this);
}

void lookup::set_deadlines() {
  loop& events = *board_->loop_;
  if (last_copy_) {
    const duration patience = board_->state_of(last_copy_->queue).gate.patience();
    const duration left = load_->asked + patience - accounted_until_;
    if (left <= duration::zero() && take_last_copy()) return;
    patience_ = events.set_timeout(left, named("storage.stale", [this] { take_last_copy(); }));
  }
  const duration timeout = board_->disk_timeout_;
  deadline_ =
      events.set_timeout(is_counted() ? timeout : std::min<duration>(timeout, probe_patience),
                         named("storage.timeout", [this] { time_out(); }));
}

bool lookup::take_last_copy() {
  catalog& known = *board_->catalog_;
  if (load_->job->progress.differs) known.forget(*load_->cached);
  const std::shared_ptr<entry> copy = std::move(last_copy_);
  const std::shared_ptr<entry>* held = copy ? known.last_copy(copy->path) : nullptr;
  if (held == nullptr || *held != copy) return false;
  if (is_counted()) board_->stats_->stale_responses.add();
  const duration age = board_->loop_->now() - copy->confirmed;
  conclude({.found = copy, .stale_for = std::chrono::round<std::chrono::seconds>(age)});
  return true;
}

void lookup::time_out() {
  if (take_last_copy()) return;
  const shared_load& load = *load_;
  failure why = failure::timeout;
  if (load.is_parked()) {
    why = load.job->result.lacked.memory != 0 ? failure::no_memory : failure::no_descriptors;
    if (is_counted()) board_->incidents_->refused(why, load.job->request.queue);
  } else if (is_counted()) {
    board_->incidents_->timeout(load.path);
  }
  board_->drop_if_unwanted(leave());
  conclude({.failed = why});
}

void lookup::conclude(answer result) {
  if (load_ != nullptr) leave();
  result_ = std::move(result);
  waker_->wake();
}

void lookup::account() {
  time_ = time();
  accounted_until_ = std::max(accounted_until_, board_->loop_->now());
}

shared_load& lookup::leave() {
  account();
  deadline_.cancel();
  patience_.cancel();
  shared_load& load = *std::exchange(load_, nullptr);
  load.waiters.erase(load.waiters.iterator_to(*this));
  return load;
}

}  // namespace loopserve::storage
