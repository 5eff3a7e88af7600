#pragma once

#include <optional>
#include <string_view>

#include <loopserve/flight_recorder.hpp>
#include <loopserve/loop.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

#include "server/admin/stall_report.hpp"
#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/log/daemon_log.hpp"

namespace loopserve::admin {

struct diagnostics_options {
  duration stall_threshold{};
  duration unhealthy_after{};
  bool drills = false;
};

/// The instruments on the serving loop, and the pages that show what they saw. Make and destroy it
/// while that loop is not running. The pages are for the admin thread, and never wait for the loop.
class diagnostics {
 public:
  diagnostics(loop& watched, const metrics::loop_metrics& figures, log::daemon_log& log,
              diagnostics_options options);

  void collect(metrics::families& out) const;

  http::response health() const;
  http::response stalls(const http::request& asked);
  http::response trace(const http::request& asked);
  http::response drill(const http::request& asked);

 private:
  loop* loop_;
  const metrics::loop_metrics* figures_;
  log::daemon_log* log_;
  diagnostics_options options_;
  stall_log_filter stall_filter_;
  watchdog watchdog_;
  flight_recorder recorder_;
};

}  // namespace loopserve::admin
