#include "server/storage/root_monitor.hpp"

#include <cerrno>

#include "server/storage/root.hpp"

namespace loopserve::storage {

bool is_dead_mount(int error) {
  return error == ENOTCONN || error == ESTALE || error == ECONNABORTED;
}

class root_monitor::probe final : public job {
 public:
  probe(root_monitor& parent, std::string root) : parent_{&parent}, root_{std::move(root)} {}

  void work() override { error_ = try_root(root_); }

  void done() override {
    parent_->next_ = parent_->loop_->set_timeout(
        std::chrono::seconds{1}, named("root.check", [parent = parent_] { parent->submit(); }));
    parent_->next_.unref();
    parent_->told_(error_);
  }

 private:
  root_monitor* parent_;
  std::string root_;
  int error_ = 0;
};

root_monitor::root_monitor(loop& owner, store& files, std::string root,
                           std::function<void(int)> told)
    : loop_{&owner},
      files_{&files},
      told_{std::move(told)},
      probe_{std::make_shared<probe>(*this, std::move(root))} {
  submit();
}

root_monitor::~root_monitor() {
  next_.cancel();
  loop_->pool().cancel(*probe_);
}

void root_monitor::submit() {
  loop_->pool().submit(files_->root_queue(), "root", probe_,
                       {.referenced = false, .bounded = false});
}

}  // namespace loopserve::storage
