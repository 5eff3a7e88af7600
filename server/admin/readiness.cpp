#include "server/admin/readiness.hpp"

#include "server/http/target.hpp"

namespace loopserve::admin {

http::response readiness_state::report() const {
  if (stopping) return http::make_error(503, "shutting down");
  if (!root_opened) return http::make_error(503, "the root has not opened yet");
  if (mount_dead) return http::make_error(503, "the root's mount is dead");
  return http::make_response(200, "text/plain; charset=utf-8", "ok\n");
}

http::reply readiness_mirror::handle(const http::request& asked, waker& wake) {
  if (asked.only_reads() && http::split_target(asked.target).path == path_) return state_->report();
  return others_->handle(asked, wake);
}

}  // namespace loopserve::admin
