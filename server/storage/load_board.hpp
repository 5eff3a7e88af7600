#pragma once

#include <array>
#include <list>
#include <memory>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>

#include <loopserve/loop.hpp>

#include "server/storage/admission.hpp"
#include "server/storage/catalog.hpp"
#include "server/storage/incidents.hpp"
#include "server/storage/shared_load.hpp"

namespace loopserve::storage {

/// The loads that are under way: starts their jobs, and hands what those find to the catalog and to
/// the requests that wait.
class load_board {
 public:
  load_board(loop& owner, std::shared_ptr<volume> files, catalog& known, incidents& trouble,
             statistics& stats, const store_options& options);
  load_board(const load_board&) = delete;
  load_board& operator=(const load_board&) = delete;
  ~load_board();

  /// Has the path loaded for a request, which may be concluded at once.
  void join(lookup& waiter, std::string_view path);
  /// Has the path loaded although nobody waits.
  void refresh(std::string_view path);

 private:
  friend class load_job;
  friend class lookup;

  struct mount_state {
    admission gate;
    std::size_t jobs_out = 0;
    boost::intrusive::list<shared_load, boost::intrusive::constant_time_size<false>> parked;
  };

  mount_state& state_of(queue_id queue) { return mounts_[static_cast<std::size_t>(queue)]; }
  std::size_t waiting_on(queue_id queue) const {
    return status_->pool.queues[static_cast<std::size_t>(queue)].waiting();
  }
  /// The load to join, which has no job if it is new.
  shared_load& load_for(std::string_view path);
  /// Gives the load a new job. If that is refused, ends it and returns false.
  bool start(shared_load& load, route allowed, load_claims claims = {});
  failure judge_admission(shared_load& load, bool is_new_here);
  void refuse(shared_load& load, failure why);
  void finish(load_job& ended);
  void take_up_again(shared_load& load);
  void deliver(shared_load& load, load_job& ended);
  void resume_parked(mount_state& mount);
  void resume_parked_soon();
  /// For when a request has stopped waiting.
  void drop_if_unwanted(shared_load& load);
  void fail(shared_load& load, failure why);
  void end(shared_load& load);

  loop* loop_;
  std::shared_ptr<const loop_status> status_;
  std::shared_ptr<volume> volume_;
  catalog* catalog_;
  incidents* incidents_;
  statistics* stats_;
  duration disk_timeout_;
  std::array<mount_state, pool_status::max_queues> mounts_;
  std::list<shared_load> loads_;
  boost::unordered_flat_map<std::string_view, shared_load*, std::hash<std::string_view>> joinable_;
  timer resumption_;
};

}  // namespace loopserve::storage
