#include "server/storage/incidents.hpp"

#include <fmt/format.h>

#include <loopserve/status.hpp>

#include "server/base/errors.hpp"
#include "server/storage/root.hpp"

namespace loopserve::storage {

void incidents::timeout(std::string_view path) {
  stats_->timeouts.add();
  if (!timeouts_.allows(loop_->now())) return;
  log_->warn(fmt::format("storage did not answer for /{} within --disk-timeout", path));
}

void incidents::refused(failure why, queue_id queue) {
  const auto tell = [&](metrics::counter& count, std::string_view cause) {
    count.add();
    if (!refusals_.allows(loop_->now())) return;
    const std::string mount_point =
        loop_->status()->pool.queues[static_cast<std::size_t>(queue)].label;
    log_->warn(fmt::format("the queue of mount {} {}; answering 503", mount_point, cause));
  };
  switch (why) {
    case failure::overloaded:
      return tell(stats_->overloads, "is overloaded");
    case failure::no_memory:
      return tell(stats_->memory_refusals, "has no memory left to work in");
    case failure::no_descriptors:
      return tell(stats_->descriptor_refusals, "may open no more files");
    default:
      return tell(stats_->full_queues, "is full");
  }
}

void incidents::io_error(std::string_view path, int error) {
  stats_->io_errors.add();
  if (!errors_.allows(loop_->now())) return;
  log_->error(fmt::format("cannot read /{}: {}", path, describe_errno(error)));
}

void incidents::no_root(const std::string& root, int error) {
  stats_->io_errors.add();
  if (errors_.allows(loop_->now())) log_->error(explain_root_error(root, error));
}

void incidents::hidden(std::string_view path, std::string_view because) {
  constexpr std::size_t paths_a_minute = 10;
  if (forgetting_.allows(loop_->now())) hidden_.clear();
  auto& told = hidden_[because];
  if (told.size() == paths_a_minute || told.contains(path)) return;
  told.emplace(path);
  log_->info(fmt::format("not serving /{}: {}", path, because));
}

void incidents::watch_refused(int error) {
  if (error == 0 || std::exchange(last_refusal_, error) == error) return;
  const std::string_view mend = error == EACCES   ? "let the daemon's user list every folder"
                                : error == ENOSPC ? "raise fs.inotify.max_user_watches"
                                                  : "raise fs.inotify.max_user_instances";
  log_->warn(fmt::format("cannot watch for changes ({}), so some take up to 1 s to be seen; {}",
                         describe_errno(error), mend));
}

}  // namespace loopserve::storage
