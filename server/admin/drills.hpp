#pragma once

#include <loopserve/loop.hpp>

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/log/daemon_log.hpp"

namespace loopserve::admin {

/// Answers `POST /debug/drill?kind=K&phase=P&ms=N` at once, having asked `target` to stall.
http::response start_drill(const http::request& asked, loop& target, log::daemon_log& log);

}  // namespace loopserve::admin
