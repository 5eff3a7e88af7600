#pragma once

#include <loopserve/loop.hpp>

#include "server/admin/readiness.hpp"
#include "server/log/daemon_log.hpp"
#include "server/transport/server.hpp"

namespace loopserve {

struct shutdown_options {
  duration delay;
  duration grace;
};

/// Takes the daemon from a signal to its end.
class shutdown_sequence {
 public:
  shutdown_sequence(loop& events, transport::server& server, admin::readiness_state& readiness,
                    log::daemon_log& log, shutdown_options options)
      : loop_{&events}, server_{&server}, readiness_{&readiness}, log_{&log}, options_{options} {}

  /// For SIGTERM and SIGINT. Call it from `admin_loop`, which stays responsive when the main loop
  /// does not.
  void on_signal(int signal, loop& admin_loop);

 private:
  void drain();

  loop* loop_;
  transport::server* server_;
  admin::readiness_state* readiness_;
  log::daemon_log* log_;
  shutdown_options options_;
};

}  // namespace loopserve
