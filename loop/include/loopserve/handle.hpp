#pragma once

#include <memory>

#include <loopserve/event.hpp>
#include <loopserve/name.hpp>

namespace loopserve {

class loop;
struct loop_status;

/// Something that is open until it is closed, and then tells its listeners in the close phase.
/// Hold one in a connection or a watcher. Being open does not keep the loop alive; an undelivered
/// close does.
class handle {
 public:
  /// `close_name` is what the delivery of the close is called in metrics and traces.
  explicit handle(loop& owner, name close_name = "close");
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;
  /// Tells nobody, unless close() was called. The handle may outlive the loop.
  ~handle();

  /// Only the first call counts. The listeners run even if the handle is destroyed first.
  void close();
  bool is_open() const { return open_; }
  event<>& closed() { return *closed_; }

 private:
  loop* loop_;
  std::shared_ptr<loop_status> status_;
  std::shared_ptr<event<>> closed_;
  name close_name_;
  bool open_ = true;
};

}  // namespace loopserve
