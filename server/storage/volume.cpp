#include "server/storage/volume.hpp"

#include <algorithm>

#include "server/storage/change_log.hpp"
#include "server/storage/date_history.hpp"

namespace loopserve::storage {
namespace {

constexpr std::uint64_t least_work_memory = std::uint64_t{4} << 20U;
constexpr std::uint64_t listing_limit = std::uint64_t{64} << 20U;
// The inode and the directory entry that a watch pins in the kernel, its mark, and our notes of it.
constexpr std::uint64_t bytes_of_a_watch = 2048;

}  // namespace

memory_plan::memory_plan(std::uint64_t work_memory) {
  const std::uint64_t all = std::max(work_memory, least_work_memory);
  watches = std::min<std::uint64_t>(all / 4 / bytes_of_a_watch, watch_set::system_limit());
  date_records = std::min<std::uint64_t>(all / 32 / date_history::bytes_of_a_record,
                                         date_history::most_records);
  work = all - watches * bytes_of_a_watch - date_records * date_history::bytes_of_a_record -
         change_log::bytes;
}

volume::volume(const store_options& options, thread_pool& pool)
    : root{options.root},
      link_targets{options.link_targets},
      secrets{options.secrets, !options.link_targets.empty()},
      closer{std::make_shared<file_closer>(pool)},
      plan{options.work_memory},
      watches{plan.watches - plan.watches / 9, plan.watches / 9},
      memory{std::make_shared<budget>(plan.work)},
      descriptors{
          std::make_shared<budget>(std::max(options.most_open_files, 8 * descriptors_of_a_job()))},
      listing_memory{std::make_shared<budget>(listing_limit)} {}

}  // namespace loopserve::storage
