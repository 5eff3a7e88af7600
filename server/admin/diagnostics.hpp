#pragma once

#include <functional>

#include <loopserve/flight_recorder.hpp>
#include <loopserve/loop.hpp>
#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/watchdog.hpp>

#include "server/admin/doctor.hpp"
#include "server/admin/slow_requests.hpp"
#include "server/admin/stall_report.hpp"
#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/log/daemon_log.hpp"

namespace loopserve::admin {

struct diagnostics_options {
  duration stall_threshold{};
  duration unhealthy_after{};
  bool drills = false;
  /// Fills in the figures of the server's own parts. Called on the admin thread.
  std::function<void(vitals&)> take_vitals;
};

/// The instruments on the serving loop, and the pages that show what they saw. Make and destroy it
/// while that loop is not running. The pages are for the admin thread, and never wait for the loop.
class diagnostics {
 public:
  diagnostics(loop& watched, const metrics::loop_metrics& figures, log::daemon_log& log,
              diagnostics_options options);

  /// To be told of each request.
  http::exchange_observer& request_observer() { return slow_requests_; }
  /// Has the doctor look once a second, on `admin_loop`, which is not running yet.
  void schedule_rounds(loop& admin_loop);

  void collect(metrics::families& out) const;

  http::response health() const;
  http::response stalls(const http::request& asked);
  http::response trace(const http::request& asked);
  http::response findings(const http::request& asked);
  http::response requests(const http::request& asked);
  http::response live(const http::request& asked);
  http::response drill(const http::request& asked);

 private:
  void examine();

  loop* loop_;
  const metrics::loop_metrics* figures_;
  log::daemon_log* log_;
  diagnostics_options options_;
  stall_log_filter stall_filter_;
  watchdog watchdog_;
  flight_recorder recorder_;
  slow_requests slow_requests_;
  descriptor_counter descriptors_;
  recent_past past_;
  doctor doctor_;
};

}  // namespace loopserve::admin
