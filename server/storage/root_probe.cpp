#include "server/storage/root_probe.hpp"

#include "server/storage/root.hpp"

namespace loopserve::storage {
namespace {

class probe_job final : public job {
 public:
  probe_job(std::string root, std::function<void(int)> done)
      : root_{std::move(root)}, done_{std::move(done)} {}

  void work() override { error_ = try_root(root_); }
  void done() override { done_(error_); }

 private:
  std::string root_;
  std::function<void(int)> done_;
  int error_ = 0;
};

}  // namespace

root_probe::root_probe(loop& owner, queue_id queue, std::string root, std::function<void(int)> done)
    : loop_{&owner}, job_{std::make_shared<probe_job>(std::move(root), std::move(done))} {
  owner.pool().submit(queue, "open", job_, {.referenced = false, .bounded = false});
}

root_probe::~root_probe() { loop_->pool().cancel(*job_); }

}  // namespace loopserve::storage
