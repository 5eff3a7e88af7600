#include "server/storage/rechecker.hpp"

#include <fcntl.h>

#include <algorithm>

#include "server/storage/cache.hpp"

namespace loopserve::storage {
namespace {

constexpr std::chrono::milliseconds tick_period{100};
// With the tick, this leaves storage 200 ms or more to answer in before anyone waits.
constexpr std::chrono::milliseconds recheck_age{600};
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

  // A copy of what the thread needs, so that a hung batch keeps no file's bytes in memory.
  struct item {
    std::weak_ptr<entry> checked;
    std::size_t path_start;
    entry_kind kind;
    file_status expected;
    finding found = finding::not_reached;
  };

  batch(rechecker& parent, queue_id on) : queue{on}, parent_{&parent}, root_{parent.root_} {}

  void add(const std::shared_ptr<entry>& checked) {
    items.push_back({checked, paths_.size(), checked->kind, checked->status});
    paths_.append(checked->path).push_back('\0');
  }

  void work() override {
    const unique_fd root{::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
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
  std::size_t reached = 0;
  time_point submitted;
  file_status root_found;

 private:
  finding check(const unique_fd& root, const item& each) const {
    file_status now;
    const char* path = &paths_[each.path_start];
    // With no descriptor to spare, the longer way keeps cached files in service.
    const int error = root ? read_status(root.get(), path, now)
                           : read_status(AT_FDCWD, (root_ + '/' + path).c_str(), now);
    const bool absent = error == ENOENT || error == ENOTDIR;
    if (error != 0 && !absent) return finding::unclear;
    if (each.kind == entry_kind::missing) return absent ? finding::same : finding::changed;
    const bool same = each.kind == entry_kind::folder ? now.is_folder() : now == each.expected;
    return same ? finding::same : finding::changed;
  }

  rechecker* parent_;
  std::string root_;
  std::string paths_;
};

rechecker::rechecker(loop& owner, std::string root, listener& told)
    : loop_{&owner}, root_{std::move(root)}, listener_{&told} {
  batch_size_.fill(1);
}

rechecker::~rechecker() { ticker_.cancel(); }

void rechecker::follow(const std::shared_ptr<entry>& followed) {
  if (std::exchange(followed->recheck, recheck_state::scheduled) == recheck_state::scheduled)
    return;
  const auto ticks = (followed->confirmed + recheck_age - loop_->now()) / tick_period;
  const auto ahead = std::clamp<std::int64_t>(ticks, 0, std::ssize(wheel_) - 2);
  wheel_[(hand_ + static_cast<std::size_t>(ahead)) % wheel_.size()].push_back(followed);
  if (!ticker_.active()) {
    ticker_ = loop_->set_interval(tick_period, named("cache.recheck", [this] { tick(); }));
    ticker_.unref();
  }
}

void rechecker::tick() {
  const auto slot = std::exchange(wheel_[hand_], {});
  hand_ = (hand_ + 1) % wheel_.size();

  entries due;
  for (const std::weak_ptr<entry>& each : slot) {
    std::shared_ptr<entry> followed = each.lock();
    if (!followed || !cache::holds(*followed)) continue;
    const bool downloading = followed->large.use_count() > 1;
    const auto kept_for = followed->large ? open_file_unused_after : unused_after;
    const bool comparable = followed->settled && followed->kind <= entry_kind::missing;
    if (!downloading && loop_->now() - followed->last_used > kept_for) {
      followed->recheck = recheck_state::none;
      listener_->on_unused(*followed);
    } else if (!comparable) {
      followed->recheck = recheck_state::none;
      listener_->on_doubt(followed, false);
    } else {
      due.push_back(std::move(followed));
    }
  }
  submit(due);
  if (slot.empty() && std::ranges::all_of(wheel_, [](const auto& each) { return each.empty(); })) {
    ticker_.cancel();
  }
}

void rechecker::submit(const entries& due) {
  std::array<std::shared_ptr<batch>, pool_status::max_queues> filling;
  for (const std::shared_ptr<entry>& each : due) {
    const auto index = static_cast<std::size_t>(each->queue);
    std::shared_ptr<batch>& work = filling[index];
    if (!work && batches_out_[index] == most_batches) {
      put_off(each);
      continue;
    }
    if (!work) work = std::make_shared<batch>(*this, each->queue);
    work->add(each);
    each->recheck = recheck_state::under_way;
    if (work->items.size() == batch_size_[index]) submit(std::move(work));
  }
  for (std::shared_ptr<batch>& work : filling) {
    if (work) submit(std::move(work));
  }
}

void rechecker::submit(std::shared_ptr<batch> work) {
  work->submitted = loop_->now();
  if (loop_->pool().submit(work->queue, "check", work, {.referenced = false})) {
    ++batches_out_[static_cast<std::size_t>(work->queue)];
    return;
  }
  for (const batch::item& each : work->items) put_off(each.checked.lock());
}

void rechecker::put_off(const std::shared_ptr<entry>& unchecked) {
  unchecked->recheck = recheck_state::none;
  follow(unchecked);
}

void rechecker::finish(batch& work) {
  const duration each_took = std::max(work.ran() / std::int64_t(work.reached), duration{1});
  batch_size_[static_cast<std::size_t>(work.queue)] =
      std::clamp<std::size_t>(static_cast<std::size_t>(batch_time / each_took), 1, largest_batch);

  --batches_out_[static_cast<std::size_t>(work.queue)];
  listener_->on_root(work.root_found);

  entries left;
  for (const batch::item& each : work.items) {
    std::shared_ptr<entry> checked = each.checked.lock();
    // A request may have had it confirmed meanwhile, by a job of its own.
    if (!checked || !cache::holds(*checked) || checked->recheck != recheck_state::under_way)
      continue;
    if (each.found == batch::finding::not_reached) {
      left.push_back(std::move(checked));
      continue;
    }
    checked->recheck = recheck_state::none;
    if (each.found == batch::finding::same) {
      checked->confirmed = std::max(checked->confirmed, work.submitted + work.waited());
      follow(checked);
    } else {
      listener_->on_doubt(checked, each.found == batch::finding::changed);
    }
  }
  submit(left);
}

}  // namespace loopserve::storage
