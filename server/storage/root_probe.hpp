#pragma once

#include <functional>
#include <memory>
#include <string>

#include <loopserve/loop.hpp>

namespace loopserve::storage {

/// Tries the root on the pool. It does not keep the loop alive; destroying it cancels it.
class root_probe {
 public:
  /// `done` gets what try_root() returned.
  root_probe(loop& owner, queue_id queue, std::string root, std::function<void(int)> done);
  root_probe(const root_probe&) = delete;
  root_probe& operator=(const root_probe&) = delete;
  ~root_probe();

 private:
  loop* loop_;
  std::shared_ptr<job> job_;
};

}  // namespace loopserve::storage
