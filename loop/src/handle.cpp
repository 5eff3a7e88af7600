#include <loopserve/handle.hpp>

#include "loop_core.hpp"

namespace loopserve {

handle::handle(loop& owner, name close_name)
    : loop_{&owner},
      status_{owner.core_->status_},
      closed_{std::make_shared<event<>>()},
      close_name_{close_name} {
  status_->handles.open.add(1);
}

handle::~handle() {
  if (open_) status_->handles.open.subtract(1);
}

void handle::close() {
  if (!std::exchange(open_, false)) return;
  status_->handles.open.subtract(1);
  if (status_->loop_destroyed.get()) return;
  loop_->defer_close(named(close_name_, [listeners = closed_] {
    // Moved out, so that a listener which owns the handle does not keep it for ever.
    std::exchange(*listeners, {}).emit();
  }));
}

}  // namespace loopserve
