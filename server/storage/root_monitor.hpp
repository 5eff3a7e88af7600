#pragma once

#include <functional>
#include <memory>
#include <string>

#include <loopserve/loop.hpp>

#include "server/storage/store.hpp"

namespace loopserve::storage {

/// Whether an errno says that a mount has lost its server, which waiting does not mend.
bool is_dead_mount(int error);

/// Tries the root on the pool: at once, then a second after each answer. It does not keep the loop
/// alive.
class root_monitor {
 public:
  /// `told` gets what try_root() returned, each time.
  root_monitor(loop& owner, store& files, std::string root, std::function<void(int)> told);
  root_monitor(const root_monitor&) = delete;
  root_monitor& operator=(const root_monitor&) = delete;
  ~root_monitor();

 private:
  class probe;

  void submit();

  loop* loop_;
  store* files_;
  std::function<void(int)> told_;
  std::shared_ptr<job> probe_;
  timer next_;
};

}  // namespace loopserve::storage
