#include "server/storage/catalog.hpp"

#include <algorithm>

namespace loopserve::storage {

catalog::catalog(loop& owner, volume& files, cache& entries, rechecker& checks)
    : loop_{&owner},
      watches_{&files.watches},
      cache_{&entries},
      rechecker_{&checks},
      dates_{files.plan.date_records},
      shortcuts_{owner, changes_, files.plan.watches},
      mounts_{files.mounts.current()},
      root_real_path_{files.root} {}

const std::shared_ptr<entry>* catalog::last_copy(std::string_view path) {
  const std::shared_ptr<entry>* held = cache_->find(path);
  if (held == nullptr) return nullptr;
  entry& copy = **held;
  if (changes_.still_holds(copy.rests_on, copy.holds_at) && !(copy.large && copy.large->spoiled)) {
    return held;
  }
  cache_->erase(copy);
  return nullptr;
}

const std::shared_ptr<entry>* catalog::fresh(std::string_view path) {
  const std::shared_ptr<entry>* held = last_copy(path);
  if (held == nullptr) return nullptr;
  entry& copy = **held;
  cache::note_use(copy);
  const time_point now = loop_->now();
  const time_point used_before = std::exchange(copy.last_used, now);
  if (copy.lacks_watch || now - copy.confirmed >= trust_period) {
    copy.in_demand = now - used_before < rechecker::follows_for(copy);
    return nullptr;
  }
  if (!rechecker::follows(copy)) rechecker_->follow(copy);
  return held;
}

void catalog::absorb(const entry& file, http::coding with, const entry& absence) {
  // A file with no watch is looked up again for each use, which would forget this.
  if (!absence.is_announced || file.lacks_watch) return;
  const auto current = [this](const entry& wanted) {
    const std::shared_ptr<entry>* held = last_copy(wanted.path);
    return held != nullptr && held->get() == &wanted ? held->get() : nullptr;
  };
  entry* const kept = current(file);
  entry* const absorbed = current(absence);
  if (kept == nullptr || absorbed == nullptr) return;
  // The background checks of the file notice what is not announced: a new mount, or another root.
  for (const change_slot slot : absorbed->rests_on) {
    if (std::ranges::find(kept->rests_on, slot) == kept->rests_on.end())
      kept->rests_on.push_back(slot);
  }
  kept->absent_copies |= entry::bit_of(with);
  cache_->erase(*absorbed);
}

route catalog::first_route(std::string_view path) {
  scratch_.assign(root_real_path_).append(root_real_path_.size() == 1 ? "" : "/").append(path);
  return {mounts_->find(scratch_).point};
}

void catalog::brief(load_request& request, const entry* cached) {
  // While nothing is being evicted, a file will probably stay until it is asked for again.
  request.watch_file = !cache_->is_nearly_full();
  if (cached != nullptr && cached->kind == entry_kind::file) {
    request.known = cached->status;
    request.status_suffices = cached->settled;
    request.watch_file = cached->in_demand || !cached->lacks_watch;
    const bool gains_watch = cached->lacks_watch && request.watch_file;
    if (cached->settled && cached->queue == request.queue && !gains_watch) {
      request.known_rests_on = cached->rests_on;
      if (!request.known_rests_on.empty()) return;
    }
  }
  shortcuts_.offer(request);
}

void catalog::learn_layout(load_result& result, time_point began) {
  if (result.mounts && result.mounts != mounts_) {
    mounts_ = result.mounts;
    shortcuts_.forget();
  }
  if (!result.root_real_path.empty()) root_real_path_ = result.root_real_path;
  learn_root(result.root);
  if (result.kept && result.root.is_folder()) shortcuts_.learn_root(std::move(result.kept), began);
}

void catalog::learn_root(const file_status& root) {
  if (!root.is_folder()) return;
  // Once one file of a new release is out, none of the old may follow it.
  const file_status before = std::exchange(root_, root);
  if (!before.is_folder() || before.is_same_node(root)) return;
  changes_.record_everything();
  shortcuts_.forget();
}

bool catalog::learn(const std::shared_ptr<entry>& found, entry* cached, load_result& result,
                    moment started, time_point read_at) {
  const bool unchanged = found.get() == cached;
  if (!unchanged && found->kind == entry_kind::file) {
    dates_.judge(found->path, found->validators, http::current_date());
  }
  // A copy that was dropped meanwhile may have been rewritten without `stat` showing it.
  moment holds_at = started;
  if (!changes_.still_holds(result.rests_on, holds_at) || (unchanged && !cache::holds(*found))) {
    if (cached != nullptr) cache_->erase(*cached);
    return false;
  }
  shortcuts_.learn_folder(found->path, result.deepest, result.rests_on);

  found->absent_copies = 0;  // the job may have found the same file below another root
  found->rests_on = std::move(result.rests_on);
  found->holds_at = holds_at;
  found->confirmed = std::min(read_at, result.fresh_as_of);
  found->lacks_watch = result.lacks_watch.value_or(found->lacks_watch);
  if (!unchanged) {
    found->last_used = cached != nullptr ? cached->last_used : loop_->now();
    found->in_demand = cached != nullptr && cached->in_demand;
    cache_->insert(found);
  }
  // An open file is followed so that it gets closed.
  if (cache::holds(*found) && !found->lacks_watch && (found->in_demand || found->large)) {
    rechecker_->follow(*found);
  }
  return true;
}

}  // namespace loopserve::storage
