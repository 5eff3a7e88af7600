#include "server/storage/store.hpp"

#include <algorithm>

#include "server/storage/file_stream.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {
namespace {

// Storage that has owed an answer about a cached file for this long, and for twice as long as its
// answers lately took, counts as not answering. Answers slower than the second limit are outages.
constexpr std::chrono::milliseconds stale_patience{250};
constexpr std::chrono::seconds slowest_pace{1};
constexpr std::chrono::seconds probe_patience{1};

failure failure_in(const load_result& result) {
  const bool root_is_away = result.error == ENOENT || result.error == ENOTDIR;
  return result.what == load_result::kind::no_root && root_is_away ? failure::no_root
                                                                   : failure_of(result.error);
}

}  // namespace

/// The work on one path, and who waits for it. It can take several jobs, one after another.
struct shared_load {
  std::string path;
  std::list<shared_load>::iterator place;
  time_point asked;  // since when storage has owed an answer about the path
  duration hung_after{};
  std::shared_ptr<store::load_job> job;
  moment started = 0;             // of the job
  std::shared_ptr<entry> cached;  // the copy that the job may confirm
  boost::intrusive::list<lookup> waiters;
};

class store::load_job final : public timed_job {
 public:
  load_job(store& parent, shared_load& load, load_request request)
      : timed_job{*parent.loop_},
        serves{&load},
        parent_{&parent},
        volume_{parent.volume_},
        request_{std::move(request)} {}

  void done() override { parent_->finish(*this); }
  std::string_view subject() const override { return request_.path; }

  shared_load* const serves;
  load_result result;
  load_progress progress;
  queue_id queue() const { return request_.queue; }

 private:
  void run() override { result = load(*volume_, request_, progress); }

  store* parent_;
  std::shared_ptr<volume> volume_;
  load_request request_;
};

store::store(loop& owner, log::daemon_log& log, const store_options& options)
    : loop_{&owner},
      disk_timeout_{options.disk_timeout},
      incidents_{owner, log, stats_},
      volume_{new volume{.root = options.root,
                         .link_targets = options.link_targets,
                         .secrets = secret_files{options.secrets, !options.link_targets.empty()},
                         .closer = std::make_shared<file_closer>(owner.pool()),
                         .watches = watch_set{}}},
      cache_{options.cache_size, stats_},
      rechecker_{owner, options.root, *this},
      compressor_{owner, cache_},
      mounts_{volume_->mounts.current()},
      root_real_path_{options.root} {}

store::~store() {
  volume_->closer->forget_pool();
  for (const shared_load& load : loads_) loop_->pool().cancel(*load.job);
}

const std::shared_ptr<entry>* store::last_copy(std::string_view path) {
  const std::shared_ptr<entry>* held = cache_.find(path);
  if (held == nullptr) return nullptr;
  entry& copy = **held;
  if (changes_.still_holds(copy.rests_on, copy.holds_at) && !(copy.large && copy.large->spoiled)) {
    return held;
  }
  cache_.erase(copy);
  return nullptr;
}

std::shared_ptr<const entry> store::find(const http::checked_path& path, need how) {
  const std::shared_ptr<entry>* held = last_copy(path.text());
  if (held == nullptr) return nullptr;
  entry& copy = **held;
  cache::note_use(copy);
  copy.last_used = loop_->now();
  if (copy.last_used - copy.confirmed >= trust_period) return nullptr;
  if (copy.recheck == recheck_state::none) rechecker_.follow(*held);
  if (how == need::required) stats_.hits.add();
  return *held;
}

std::unique_ptr<lookup> store::look_up(const http::checked_path& path, need how, waker& wake) {
  auto waiter = std::make_unique<lookup>(*this, how, wake);
  const time_point now = loop_->read_clock();
  waiter->arrived_ = changes_.now();
  waiter->accounted_until_ = now;
  shared_load& load = load_for(path.text());
  // A large file is no copy: its bytes would have to come from the storage that does not answer.
  const std::shared_ptr<entry>* held = last_copy(path.text());
  if (held != nullptr && !(*held)->large &&
      ((*held)->kind <= entry_kind::folder || how == need::probe)) {
    waiter->last_copy_ = *held;
  }
  waiter->load_ = &load;
  load.waiters.push_back(*waiter);
  if (!load.job && !start(load, first_route(load.path))) return waiter;

  if (waiter->last_copy_) {
    const duration left = load.asked + patience_for(*waiter->last_copy_) - now;
    if (left <= duration::zero()) offer_last_copy(*waiter);
    if (waiter->result_) return waiter;
    waiter->patience_ = loop_->set_timeout(
        left, named("storage.stale", [this, &late = *waiter] { offer_last_copy(late); }));
  }
  waiter->deadline_ = loop_->set_timeout(
      how == need::probe ? std::min<duration>(disk_timeout_, probe_patience) : disk_timeout_,
      named("storage.timeout", [this, &late = *waiter] { time_out(late); }));
  return waiter;
}

std::unique_ptr<http::body_source> store::stream(const entry& file, http::byte_range part,
                                                 waker& wake) {
  return stream_file({*loop_, incidents_, disk_timeout_}, file.large, part, wake);
}

std::unique_ptr<folder_read> store::list(const entry& folder, listing_options options,
                                         waker& wake) {
  return std::make_unique<folder_read>(stream_context{*loop_, incidents_, disk_timeout_}, volume_,
                                       folder, std::move(options), wake);
}

shared_load& store::load_for(std::string_view path) {
  duration hung_after = disk_timeout_;
  time_point asked = loop_->now();
  if (const auto found = joinable_.find(path); found != joinable_.end()) {
    shared_load& running = *found->second;
    if (running.job->progress.differs) cache_.erase(*running.cached);
    moment since = running.started;
    const bool overtaken = !changes_.still_holds(running.job->progress.trail.slots(), since);
    // A call can hang for good although the storage is back, so it is tried again; but ever more
    // rarely, since each try that hangs takes a thread.
    const bool hung = running.job->began() < loop_->now() - running.hung_after;
    if (!overtaken && !hung) return running;
    hung_after = running.hung_after * (hung ? 2 : 1);
    if (hung) asked = running.asked;
    joinable_.erase(found);
  }
  shared_load& load = loads_.emplace_front();
  load.path = path;
  load.place = loads_.begin();
  load.hung_after = hung_after;
  load.asked = asked;
  joinable_.emplace(load.path, &load);
  return load;
}

route store::first_route(std::string_view path) const {
  std::string full = root_real_path_;
  full.append(full.size() == 1 ? "" : "/").append(path);
  return {mounts_->find(full).point};
}

bool store::start(shared_load& load, const route& allowed) {
  for (lookup& waiter : load.waiters) account(waiter);

  const queue_id queue = loop_->pool().queue(allowed.mount_point);
  load_request request{.path = load.path, .allowed = allowed, .queue = queue};
  const std::shared_ptr<entry>* held = last_copy(load.path);
  load.cached = held != nullptr ? *held : nullptr;
  if (load.cached && load.cached->kind == entry_kind::file) {
    request.known = load.cached->status;
    request.status_suffices = load.cached->settled;
    if (load.cached->settled && load.cached->queue == queue) {
      request.known_rests_on = load.cached->rests_on;
    }
  }
  const name op = request.status_suffices ? name{"check"} : name{"open"};
  load.started = changes_.now();
  load.job = std::make_shared<load_job>(*this, load, std::move(request));
  // It is the waiters' deadlines that keep the loop alive, so that a hung job cannot.
  if (loop_->pool().submit(queue, op, load.job, {.referenced = false})) return true;

  for (auto each = load.waiters.begin(); each != load.waiters.end();) {
    lookup& waiter = *each++;
    offer_last_copy(waiter);
    if (!waiter.result_ && waiter.counted_) incidents_.full_queue(allowed.mount_point);
  }
  fail(load, failure::queue_full);
  return false;
}

void store::finish(load_job& ended) {
  shared_load& load = *ended.serves;
  load_result& result = ended.result;
  learn_layout(result);
  duration& pace = pace_[static_cast<std::size_t>(ended.queue())];
  const duration took = ended.waited() + ended.ran();
  if (took <= slowest_pace) pace = std::max(took, pace * 7 / 8);
  switch (result.what) {
    case load_result::kind::other_mount:
      start(load, result.next);
      return;
    case load_result::kind::loaded:
    case load_result::kind::unchanged:
      return deliver(load, result, ended.began());
    case load_result::kind::no_root:
      incidents_.no_root(volume_->root, result.error);
      break;
    case load_result::kind::failed:
      incidents_.io_error(load.path, result.error);
      break;
  }
  if (load.cached) cache_.erase(*load.cached);
  fail(load, failure_in(result));
}

void store::learn_layout(const load_result& result) {
  mounts_ = result.mounts;
  stats_.watches.set(static_cast<std::int64_t>(volume_->watches.size()));
  if (!result.root_real_path.empty()) root_real_path_ = result.root_real_path;
  incidents_.watch_refused(volume_->watches.refusal());
  on_root(result.root);
}

void store::on_root(const file_status& root) {
  if (!root.is_folder()) return;
  // Once one file of a new release is out, none of the old may follow it.
  const file_status before = std::exchange(root_, root);
  if (before.is_folder() && !before.is_same_node(root)) changes_.record_everything();
}

void store::deliver(shared_load& load, load_result& result, time_point read_at) {
  const bool unchanged = result.what == load_result::kind::unchanged;
  const std::shared_ptr<entry> found = unchanged ? load.cached : result.loaded;
  if (!result.hidden_because.empty()) incidents_.hidden(load.path, result.hidden_because);
  if (!unchanged && found->kind == entry_kind::file) {
    dates_.judge(found->path, found->validators, http::current_date());
  }

  // A copy that was dropped meanwhile may have been rewritten without `stat` showing it.
  moment holds_at = load.started;
  const bool current =
      changes_.still_holds(result.rests_on, holds_at) && (!unchanged || cache::holds(*found));
  if (current) {
    found->rests_on = std::move(result.rests_on);
    found->holds_at = holds_at;
    found->confirmed = read_at;
    if (!unchanged) {
      found->last_used = load.cached ? load.cached->last_used : loop_->now();
      cache_.insert(found);
    }
    // An open file is followed so that it gets closed.
    if (cache::holds(*found) && (load.cached || found->large)) rechecker_.follow(found);
  } else if (load.cached) {
    cache_.erase(*load.cached);
  }

  // A change that overtook the job matters only to requests that came after it.
  for (auto each = load.waiters.begin(); each != load.waiters.end();) {
    lookup& waiter = *each++;
    if (!current && waiter.arrived_ > load.started) continue;
    if (waiter.counted_) (unchanged ? stats_.hits : stats_.misses).add();
    conclude(waiter, {.found = found});
  }
  if (load.waiters.empty()) return end(load);
  start(load, first_route(load.path));
}

void store::fail(shared_load& load, failure why) {
  while (!load.waiters.empty()) conclude(load.waiters.front(), {.failed = why});
  end(load);
}

void store::end(shared_load& load) {
  loop_->pool().cancel(*load.job);
  const auto found = joinable_.find(load.path);
  if (found != joinable_.end() && found->second == &load) joinable_.erase(found);
  loads_.erase(load.place);
}

duration store::patience_for(const entry& copy) const {
  return std::max<duration>(stale_patience, 2 * pace_[static_cast<std::size_t>(copy.queue)]);
}

void store::offer_last_copy(lookup& waiter) {
  if (waiter.load_->job->progress.differs) cache_.erase(*waiter.load_->cached);
  const std::shared_ptr<entry> copy = std::move(waiter.last_copy_);
  const std::shared_ptr<entry>* held = copy ? last_copy(copy->path) : nullptr;
  if (held == nullptr || *held != copy) return;
  if (waiter.counted_) stats_.stale_responses.add();
  conclude(waiter,
           {.found = copy,
            .stale_for = std::chrono::round<std::chrono::seconds>(loop_->now() - copy->confirmed)});
}

void store::time_out(lookup& waiter) {
  offer_last_copy(waiter);
  if (waiter.result_) return;
  if (waiter.counted_) incidents_.timeout(waiter.load_->path);
  withdraw(waiter);
  conclude(waiter, {.failed = failure::timeout});
}

void store::conclude(lookup& waiter, answer result) {
  if (waiter.load_ != nullptr) leave(waiter);
  waiter.result_ = std::move(result);
  waiter.waker_->wake();
}

void store::account(lookup& waiter) {
  waiter.time_ = waiter.time();
  waiter.accounted_until_ = std::max(waiter.accounted_until_, loop_->now());
}

shared_load& store::leave(lookup& waiter) {
  account(waiter);
  waiter.deadline_.cancel();
  waiter.patience_.cancel();
  shared_load& load = *std::exchange(waiter.load_, nullptr);
  load.waiters.erase(load.waiters.iterator_to(waiter));
  return load;
}

void store::withdraw(lookup& waiter) {
  shared_load& load = leave(waiter);
  // A job that has a thread stays, so that the next request joins it and takes no other.
  if (load.waiters.empty() && load.job->began() == time_point::max()) end(load);
}

void store::on_doubt(const std::shared_ptr<entry>& doubted, bool known_changed) {
  if (known_changed) cache_.erase(*doubted);
  shared_load& load = load_for(doubted->path);
  if (!load.job) start(load, first_route(load.path));
}

void store::on_unused(entry& unused) {
  // Left open, a deleted file would keep its space, and its volume could not be unmounted.
  if (unused.large) cache_.erase(unused);
}

lookup::~lookup() {
  if (load_ != nullptr) store_->withdraw(*this);
}

http::storage_time lookup::time() const {
  http::storage_time spent = time_;
  if (load_ != nullptr && load_->job) {
    load_->job->account(spent, accounted_until_, store_->loop_->now());
  }
  return spent;
}

}  // namespace loopserve::storage
