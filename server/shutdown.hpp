#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>

#include <loopserve/loop.hpp>

#include "server/admin/readiness.hpp"
#include "server/log/access_log.hpp"
#include "server/log/daemon_log.hpp"
#include "server/open_sockets.hpp"
#include "server/transport/server.hpp"

namespace loopserve {

struct shutdown_options {
  duration delay;
  duration grace;
  const log::access_log* access_log = nullptr;
};

/// Takes the daemon from a signal to the end of the process.
///
/// That end runs no destructors: closing a file can hang, and freeing the cache is wasted time.
class shutdown_sequence {
 public:
  shutdown_sequence(loop& events, transport::server& server, admin::readiness_state& readiness,
                    log::daemon_log& log, shutdown_options options)
      : loop_{&events}, server_{&server}, readiness_{&readiness}, log_{&log}, options_{options} {}

  /// For SIGTERM and SIGINT. Call it from `admin_loop`, which stays responsive when the main loop
  /// does not.
  void on_signal(int signal, loop& admin_loop);
  /// Call it when the main loop has returned.
  [[noreturn]] void finish();

 private:
  void drain();
  std::size_t cut_short();
  void hurry(int signal, loop& admin_loop);
  [[noreturn]] void end_process(const log::flush_limits& limits);

  loop* loop_;
  transport::server* server_;
  admin::readiness_state* readiness_;
  log::daemon_log* log_;
  shutdown_options options_;

  // Either thread may be the one to end the process.
  open_sockets sockets_;
  std::once_flag released_;
  std::once_flag signed_off_;
  std::atomic<bool> loop_ended_{false};
  std::atomic<int> status_{0};
};

}  // namespace loopserve
