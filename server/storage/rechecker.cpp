#include "server/storage/rechecker.hpp"

#include <fcntl.h>

#include <algorithm>

#include "server/storage/cache.hpp"

namespace loopserve::storage {
namespace {

constexpr std::chrono::milliseconds tick_period{100};
// With the tick, this leaves storage 200 ms or more to answer in before anyone waits.
constexpr std::chrono::milliseconds recheck_age{600};
constexpr std::chrono::seconds unused_after{2};
constexpr std::chrono::milliseconds batch_time{10};
constexpr std::size_t largest_batch = 1024;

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
    const time_point give_up = clock::now() + 2 * batch_time;
    for (item& each : items) {
      each.found = root ? check(root, each) : finding::unclear;
      ++reached;
      if (clock::now() > give_up) return;  // the rest is spread over more threads
    }
  }

  void done() override { parent_->finish(*this); }
  std::string_view subject() const override { return paths_.c_str(); }

  const queue_id queue;
  std::vector<item> items;
  std::size_t reached = 0;
  time_point submitted;

 private:
  finding check(const unique_fd& root, const item& each) const {
    file_status now;
    const int error = read_status(root.get(), &paths_[each.path_start], now);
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
  if (std::exchange(followed->recheck_due, true)) return;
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
    const bool comparable = followed->settled && followed->kind <= entry_kind::missing;
    if (!downloading && loop_->now() - followed->last_used > unused_after) {
      followed->recheck_due = false;
      listener_->on_unused(*followed);
    } else if (!comparable) {
      followed->recheck_due = false;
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
    if (!work) work = std::make_shared<batch>(*this, each->queue);
    work->add(each);
    each->asked = std::min(each->asked, loop_->now());
    if (work->items.size() == batch_size_[index]) submit(std::move(work));
  }
  for (std::shared_ptr<batch>& work : filling) {
    if (work) submit(std::move(work));
  }
}

void rechecker::submit(std::shared_ptr<batch> work) {
  work->submitted = loop_->now();
  if (loop_->pool().submit(work->queue, "check", work, {.referenced = false})) return;
  for (const batch::item& each : work->items) {
    if (const auto checked = each.checked.lock()) {
      checked->recheck_due = false;
      checked->asked = time_point::max();
    }
  }
}

void rechecker::finish(batch& work) {
  const duration each_took = std::max(work.ran() / std::int64_t(work.reached), duration{1});
  batch_size_[static_cast<std::size_t>(work.queue)] =
      std::clamp<std::size_t>(static_cast<std::size_t>(batch_time / each_took), 1, largest_batch);

  entries left;
  for (const batch::item& each : work.items) {
    std::shared_ptr<entry> checked = each.checked.lock();
    if (!checked || !cache::holds(*checked)) continue;
    if (each.found == batch::finding::not_reached) {
      left.push_back(std::move(checked));
      continue;
    }
    checked->recheck_due = false;
    checked->asked = time_point::max();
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
