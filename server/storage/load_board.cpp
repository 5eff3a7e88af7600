#include "server/storage/load_board.hpp"

#include <algorithm>

namespace loopserve::storage {
namespace {

// A mount with more jobs out than these may be hung, so it must leave room for the others: past the
// first for their files, and past the second for their loads.
constexpr std::size_t few_jobs = 4;
constexpr std::size_t many_jobs = 256;
// Room that compression or a download gives back is not announced.
constexpr std::chrono::milliseconds parked_retry{10};

failure failure_in(const load_result& result) {
  const bool root_is_away = result.error == ENOENT || result.error == ENOTDIR;
  return result.what == load_result::kind::no_root && root_is_away ? failure::no_root
                                                                   : failure_of(result.error);
}

priority rank_of_work(std::size_t jobs_out) {
  return jobs_out < few_jobs ? priority::middle : priority::low;
}

/// With the lookup that starts it, and the site's notes on that request.
std::uint64_t memory_of(const shared_load& load) {
  return sizeof load + sizeof(load_job) + sizeof(entry) + sizeof(lookup) + 512 +
         4 * load.path.size();
}

}  // namespace

void load_job::done() { board_->finish(*this); }

load_board::load_board(loop& owner, std::shared_ptr<volume> files, catalog& known,
                       incidents& trouble, statistics& stats, const store_options& options)
    : loop_{&owner},
      status_{owner.status()},
      volume_{std::move(files)},
      catalog_{&known},
      incidents_{&trouble},
      stats_{&stats},
      disk_timeout_{options.disk_timeout} {
  for (mount_state& each : mounts_) each.gate = admission{options.overload_delay};
}

load_board::~load_board() {
  resumption_.cancel();
  for (const shared_load& load : loads_) loop_->pool().cancel(*load.job);
}

void load_board::join(lookup& waiter, std::string_view path) {
  shared_load& load = load_for(path);
  waiter.enter(load);
  if (load.job || start(load, catalog_->first_route(path))) waiter.set_deadlines();
}

void load_board::refresh(std::string_view path) {
  shared_load& load = load_for(path);
  if (!load.job) start(load, catalog_->first_route(load.path));
}

shared_load& load_board::load_for(std::string_view path) {
  duration hung_after = disk_timeout_;
  time_point asked = loop_->now();
  if (const auto found = joinable_.find(path); found != joinable_.end()) {
    shared_load& running = *found->second;
    if (running.job->progress.differs) catalog_->forget(*running.cached);
    if (running.is_parked()) return running;
    moment since = running.started;
    const bool overtaken =
        !catalog_->changes().still_holds(running.job->progress.trail.slots(), since);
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
  load.memory = share{volume_->memory};
  joinable_.emplace(load.path, &load);
  return load;
}

bool load_board::start(shared_load& load, route allowed, load_claims claims) {
  if (load.job) {
    for (lookup& waiter : load.waiters) waiter.account();
  }
  const queue_id queue = loop_->pool().queue(allowed.mount_point);
  const bool is_new_here = !load.job || load.job->request.queue != queue;
  const std::shared_ptr<entry>* held = catalog_->last_copy(load.path);
  load.cached = held != nullptr ? *held : nullptr;
  load.started = catalog_->changes().now();
  load.job = std::make_shared<load_job>(*loop_, *this, load, volume_);
  load.job->claims = std::move(claims);
  load.job->ahead = waiting_on(queue);

  load_request& request = load.job->request;
  request.path = load.path;
  request.allowed = std::move(allowed);
  request.queue = queue;
  request.rank = rank_of_work(state_of(queue).jobs_out);
  // One thread can then keep the disk busy with a whole queue, and seldom sleeps.
  request.may_put_off = state_of(queue).jobs_out != 0 && state_of(queue).jobs_out < many_jobs;
  failure why = judge_admission(load, is_new_here);
  if (why == failure::none) {
    catalog_->brief(request, load.cached.get());
    const name op = request.status_suffices ? name{"check"} : name{"open"};
    // It is the waiters' deadlines that keep the loop alive, so that a hung job cannot.
    load.job_is_out = loop_->pool().submit(queue, op, load.job, {.referenced = false});
    if (load.job_is_out) {
      ++state_of(queue).jobs_out;
      return true;
    }
    why = failure::queue_full;
  }
  refuse(load, why);
  return false;
}

failure load_board::judge_admission(shared_load& load, bool is_new_here) {
  const mount_state& mount = state_of(load.job->request.queue);
  // A request that can fall back on a copy never waits long, so it gains nothing by a refusal.
  const bool has_copy = load.cached && load.cached->kind <= entry_kind::folder;
  if (is_new_here && !has_copy && !mount.gate.admits(load.job->ahead, loop_->now())) {
    return failure::overloaded;
  }
  const bool crowded = mount.jobs_out >= many_jobs || !mount.parked.empty();
  return load.memory.grow_to(memory_of(load), crowded ? priority::middle : priority::high)
             ? failure::none
             : failure::no_memory;
}

void load_board::refuse(shared_load& load, failure why) {
  for (auto each = load.waiters.begin(); each != load.waiters.end();) {
    lookup& waiter = *each++;
    if (!waiter.take_last_copy() && waiter.is_counted()) {
      incidents_->refused(why, load.job->request.queue);
    }
  }
  fail(load, why);
}

void load_board::finish(load_job& ended) {
  shared_load& load = *ended.serves;
  load_result& result = ended.result;
  mount_state& mount = state_of(ended.request.queue);
  mount.gate.note(ended.ahead, ended.waited(), ended.ran(), loop_->now());
  if (result.what == load_result::kind::put_off) return take_up_again(load);
  load.job_is_out = false;
  --mount.jobs_out;
  catalog_->learn_layout(result, ended.began());
  stats_->watches.set(static_cast<std::int64_t>(volume_->watches.size()));
  incidents_->watch_refused(volume_->watches.refusal());
  ended.claims = {};

  switch (result.what) {
    case load_result::kind::other_mount:
      start(load, result.next);
      break;
    case load_result::kind::loaded:
    case load_result::kind::unchanged:
      deliver(load, ended);
      break;
    case load_result::kind::no_room:
      mount.parked.push_back(load);
      drop_if_unwanted(load);
      break;
    case load_result::kind::too_many_open:
      refuse(load, failure::no_descriptors);
      break;
    default:
      if (result.what == load_result::kind::no_root) {
        incidents_->no_root(volume_->root, result.error);
      } else {
        incidents_->io_error(load.path, result.error);
      }
      if (load.cached) catalog_->forget(*load.cached);
      fail(load, failure_in(result));
      break;
  }
  resume_parked(mount);
}

void load_board::take_up_again(shared_load& load) {
  for (lookup& waiter : load.waiters) waiter.account();
  load.job->reset_times();
  load.job->ahead = waiting_on(load.job->request.queue);
  loop_->pool().submit(load.job->request.queue, "read", load.job,
                       {.referenced = false, .bounded = false});
}

void load_board::deliver(shared_load& load, load_job& ended) {
  load_result& result = ended.result;
  const bool unchanged = result.what == load_result::kind::unchanged;
  const std::shared_ptr<entry> found = unchanged ? load.cached : std::move(result.loaded);
  if (!result.hidden_because.empty()) incidents_->hidden(load.path, result.hidden_because);
  const bool current =
      catalog_->learn(found, load.cached.get(), result, load.started, ended.began());

  // A change that overtook the job matters only to requests that came after it.
  for (auto each = load.waiters.begin(); each != load.waiters.end();) {
    lookup& waiter = *each++;
    if (!current && waiter.arrived() > load.started) continue;
    if (waiter.is_counted()) (unchanged ? stats_->hits : stats_->misses).add();
    waiter.conclude({.found = found});
  }
  if (load.waiters.empty()) return end(load);
  start(load, catalog_->first_route(load.path));
}

void load_board::resume_parked(mount_state& mount) {
  while (!mount.parked.empty()) {
    shared_load& load = mount.parked.front();
    // The room is taken here, so that the new job is sure of it.
    load_claims claims;
    if (!claims.cover(*volume_, load.job->result.lacked, rank_of_work(mount.jobs_out))) {
      return resume_parked_soon();
    }
    mount.parked.pop_front();
    start(load, load.job->request.allowed, std::move(claims));
  }
}

void load_board::resume_parked_soon() {
  if (resumption_.active()) return;
  resumption_ = loop_->set_timeout(parked_retry, named("storage.resume", [this] {
                                     resumption_ = {};
                                     for (mount_state& each : mounts_) resume_parked(each);
                                   }));
  resumption_.unref();
}

void load_board::drop_if_unwanted(shared_load& load) {
  // A job that has a thread stays, so that the next request joins it and takes no other.
  if (!load.waiters.empty() || (!load.is_parked() && load.job->began() != time_point::max()))
    return;
  if (load.job->progress.differs) catalog_->forget(*load.cached);
  end(load);
}

void load_board::fail(shared_load& load, failure why) {
  while (!load.waiters.empty()) load.waiters.front().conclude({.failed = why});
  end(load);
}

void load_board::end(shared_load& load) {
  if (load.job_is_out) {
    loop_->pool().cancel(*load.job);
    --state_of(load.job->request.queue).jobs_out;
  }
  const auto found = joinable_.find(load.path);
  if (found != joinable_.end() && found->second == &load) joinable_.erase(found);
  loads_.erase(load.place);
}

}  // namespace loopserve::storage
