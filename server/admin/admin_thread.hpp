#pragma once

#include <functional>
#include <memory>

#include <loopserve/detail/unique_fd.hpp>
#include <loopserve/loop.hpp>

#include "server/http/handler.hpp"
#include "server/log/daemon_log.hpp"
#include "server/transport/connection_host.hpp"

namespace loopserve::admin {

/// Leaves SIGTERM, SIGINT and SIGHUP to the admin thread, where a stuck loop cannot hold them up.
/// Call it before any thread is started.
void reserve_signals();

/// A second loop on a thread of its own, for the admin port and for signals.
class admin_thread {
 public:
  /// `on_signal` runs on the thread, for each of those signals.
  admin_thread(unique_fd socket, http::handler& routes, log::daemon_log& log,
               const transport::server_limits& limits, std::function<void(int)> on_signal);
  admin_thread(const admin_thread&) = delete;
  admin_thread& operator=(const admin_thread&) = delete;
  ~admin_thread();

  /// Use it before start(), or from the thread.
  loop& events();
  void start();
  const transport::statistics& figures() const;

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace loopserve::admin
