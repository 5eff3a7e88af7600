#pragma once

#include <list>
#include <memory>
#include <string>

#include <boost/intrusive/list.hpp>

#include "server/storage/loader.hpp"
#include "server/storage/lookup.hpp"
#include "server/storage/timed_job.hpp"

namespace loopserve::storage {

class load_job final : public timed_job {
 public:
  load_job(const loop& owner, load_board& board, shared_load& load, std::shared_ptr<volume> from)
      : timed_job{owner}, serves{&load}, board_{&board}, volume_{std::move(from)} {}

  load_job(const load_job&) = delete;
  load_job& operator=(const load_job&) = delete;
  ~load_job() override {
    volume_->closer->close(std::move(result.fetching), request.queue, request.path,
                           std::move(claims.descriptors));
  }

  using timed_job::reset_times;
  void done() override;
  std::string_view subject() const override { return request.path; }

  shared_load* const serves;
  std::size_t ahead = 0;  ///< jobs that were waiting when it was submitted
  load_request request;
  load_claims claims;
  load_progress progress;
  load_result result;

 private:
  void run() override { load(*volume_, request, began(), {claims, progress, result}); }

  load_board* board_;
  std::shared_ptr<volume> volume_;
};

/// The work on one path, and who waits for it. It can take several jobs, one after another.
struct shared_load : unlinking_hook {
  /// Whether its last job found no room to work in, and it is in line to try again.
  bool is_parked() const { return is_linked(); }

  std::string path;
  std::list<shared_load>::iterator place;
  time_point asked;  ///< since when storage has owed an answer about the path
  duration hung_after{};
  std::shared_ptr<load_job> job;
  bool job_is_out = false;
  moment started = 0;             ///< of the job
  std::shared_ptr<entry> cached;  ///< the copy that the job may confirm
  boost::intrusive::list<lookup> waiters;
  share memory;  ///< for all this, but not for the file
};

}  // namespace loopserve::storage
