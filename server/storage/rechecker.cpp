#include "server/storage/rechecker.hpp"

#include <fcntl.h>

#include <algorithm>

namespace loopserve::storage {
namespace {

constexpr std::chrono::milliseconds tick_period{100};
// With the tick, these leave storage 200 ms or more to answer in before anyone waits; or a tick.
constexpr std::chrono::milliseconds recheck_age{600};
constexpr std::chrono::milliseconds quick_recheck_age{800};
constexpr std::chrono::microseconds quick_answer{20};
// By then an entry's checks have cost about what it costs to make one request wait for a job.
constexpr std::chrono::seconds unused_after{6};
constexpr std::chrono::seconds open_file_unused_after{2};
constexpr std::chrono::milliseconds batch_time{10};
constexpr std::size_t largest_batch = 1024;
// On one mount, so that requests always have most of its threads. What does not fit is put off.
constexpr std::size_t most_batches = 16;

}  // namespace

class rechecker::batch final : public job {
 public:
  enum class finding : std::uint8_t { not_reached, same, changed, unclear };

  // A copy of what the thread needs, so that a hung batch keeps no entry in memory.
  struct item {
    const entry* checked;  // to be compared only
    std::size_t path_start;
    entry_kind kind;
    file_status expected;
    finding found = finding::not_reached;
  };

  batch(rechecker& parent, queue_id on)
      : queue{on}, parent_{&parent}, volume_{parent.volume_}, memory_{volume_->memory} {}

  /// False if there is no memory for it.
  bool add(entry& checked) {
    // Twice, since the containers double.
    const std::size_t needed =
        2 * ((items.size() + 1) * sizeof(item) + paths_.size() + checked.path.size());
    if (needed > memory_.size() && !memory_.grow_to(needed + 4096, priority::middle)) return false;
    items.push_back({&checked, paths_.size(), checked.kind, checked.status});
    paths_.append(checked.path).push_back('\0');
    members.push_back(checked);
    return true;
  }

  void work() override {
    share descriptor{volume_->descriptors};
    errno = EMFILE;
    const unique_fd root{descriptor.grow_to(1, priority::high)
                             ? ::open(volume_->root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)
                             : -1};
    const int errno_at_root = errno;
    if (root) root_found = identity_of(root);
    const time_point give_up = clock::now() + 2 * batch_time;
    for (item& each : items) {
      each.found = root || errno_at_root == EMFILE ? check(root, each) : finding::unclear;
      ++reached;
      if (clock::now() > give_up) return;  // the rest is spread over more threads
    }
  }

  void done() override { parent_->finish(*this); }
  std::string_view subject() const override {
    return std::string_view{paths_}.substr(0, paths_.find('\0'));
  }

  const queue_id queue;
  std::vector<item> items;
  entries members;  // those of `items` that are still waiting for it, in order; the loop's own
  std::size_t reached = 0;
  time_point submitted;
  file_status root_found;

 private:
  finding check(const unique_fd& root, const item& each) const {
    file_status now;
    const char* path = &paths_[each.path_start];
    // With no descriptor to spare, the longer way keeps cached files in service.
    const int error = root ? read_status(root.get(), path, now)
                           : read_status(AT_FDCWD, (volume_->root + '/' + path).c_str(), now);
    const bool absent = error == ENOENT || error == ENOTDIR;
    if (error != 0 && !absent) return finding::unclear;
    if (each.kind == entry_kind::missing) return absent ? finding::same : finding::changed;
    const bool same = each.kind == entry_kind::folder ? now.is_folder() : now == each.expected;
    return same ? finding::same : finding::changed;
  }

  rechecker* parent_;
  std::shared_ptr<volume> volume_;
  share memory_;
  std::string paths_;
};

rechecker::rechecker(loop& owner, std::shared_ptr<volume> files, listener& told)
    : loop_{&owner}, volume_{std::move(files)}, listener_{&told} {}

rechecker::~rechecker() { ticker_.cancel(); }

duration rechecker::follows_for(const entry& followed) {
  return followed.large ? open_file_unused_after : unused_after;
}

void rechecker::follow(entry& followed) {
  const bool quick = mounts_[static_cast<std::size_t>(followed.queue)].quick;
  const time_point due = followed.confirmed + (quick ? quick_recheck_age : recheck_age);
  const auto ahead = std::clamp<std::int64_t>((due - loop_->now() - duration{1}) / tick_period, 0,
                                              std::ssize(wheel_) - 2);
  followed.recheck.unlink();
  wheel_[(hand_ + static_cast<std::size_t>(ahead)) % wheel_.size()].push_back(followed);
  if (!ticker_.active()) {
    ticker_ = loop_->set_interval(tick_period, named("cache.recheck", [this] { tick(); }));
    ticker_.unref();
  }
}

void rechecker::tick() {
  entries due;
  due.swap(wheel_[hand_]);
  hand_ = (hand_ + 1) % wheel_.size();
  if (std::ranges::all_of(wheel_, &entries::empty) && due.empty()) ticker_.cancel();

  while (!due.empty()) {
    entry& followed = due.front();
    due.pop_front();
    const bool downloading = followed.large.use_count() > 1;
    if (!downloading && loop_->now() - followed.last_used > follows_for(followed)) {
      listener_->on_unused(followed);
    } else if (!followed.settled || followed.kind > entry_kind::missing) {
      listener_->on_doubt(followed, false);
    } else {
      add(followed);
    }
  }
  submit_all();
}

void rechecker::add(entry& due) {
  mount_state& mount = mounts_[static_cast<std::size_t>(due.queue)];
  if (!mount.filling && mount.batches_out < most_batches) {
    mount.filling = std::make_shared<batch>(*this, due.queue);
  }
  if (!mount.filling || !mount.filling->add(due)) return follow(due);
  if (mount.filling->items.size() >= mount.batch_size) submit(mount);
}

void rechecker::submit_all() {
  for (mount_state& each : mounts_) {
    if (each.filling) submit(each);
  }
}

void rechecker::submit(mount_state& mount) {
  const std::shared_ptr<batch> work = std::move(mount.filling);
  work->submitted = loop_->now();
  if (!work->items.empty() &&
      loop_->pool().submit(work->queue, "check", work, {.referenced = false})) {
    ++mount.batches_out;
    return;
  }
  while (!work->members.empty()) follow(work->members.front());
}

void rechecker::finish(batch& work) {
  mount_state& mount = mounts_[static_cast<std::size_t>(work.queue)];
  const duration each_took = std::max(work.ran() / std::int64_t(work.reached), duration{1});
  mount.batch_size =
      std::clamp<std::size_t>(static_cast<std::size_t>(batch_time / each_took), 1, largest_batch);
  mount.quick = each_took < quick_answer;
  --mount.batches_out;
  listener_->on_root(work.root_found);

  for (const batch::item& each : work.items) {
    // It may have left the cache meanwhile, or a request may have had it confirmed.
    if (work.members.empty() || &work.members.front() != each.checked) continue;
    entry& checked = work.members.front();
    work.members.pop_front();
    if (each.found == batch::finding::not_reached) {
      add(checked);
    } else if (each.found == batch::finding::same) {
      checked.confirmed = std::max(checked.confirmed, work.submitted + work.waited());
      follow(checked);
    } else {
      listener_->on_doubt(checked, each.found == batch::finding::changed);
    }
  }
  submit_all();
}

}  // namespace loopserve::storage
