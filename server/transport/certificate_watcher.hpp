#pragma once

#include <memory>
#include <string>

#include <loopserve/loop.hpp>
#include <loopserve/metrics/families.hpp>
#include <loopserve/metrics/instruments.hpp>

#include "server/log/daemon_log.hpp"
#include "server/transport/tls_context.hpp"

namespace loopserve::transport {

/// Keeps the certificate current. It reads both files on the pool each second, which sees every
/// way of replacing them, on any file system. It does not keep the loop alive.
class certificate_watcher {
 public:
  /// Blocks, so make it before the loop runs. Throws startup_error.
  certificate_watcher(loop& owner, log::daemon_log& log, const tls_files& files);
  certificate_watcher(const certificate_watcher&) = delete;
  certificate_watcher& operator=(const certificate_watcher&) = delete;
  ~certificate_watcher();

  /// For a new connection.
  const tls_context& current() const { return *current_; }
  /// Logs which certificate is in use.
  void announce() const;
  /// Any thread.
  void collect(metrics::families& out) const;

 private:
  class reload;

  void look_later();
  void take(const reload& ended);
  void use(std::shared_ptr<const tls_context> context);

  loop* loop_;
  log::daemon_log* log_;
  std::shared_ptr<reload> job_;
  std::shared_ptr<const tls_context> current_;
  timer next_look_;
  std::string last_problem_;
  std::string reported_problem_;
  metrics::gauge expiry_;
  metrics::gauge refused_;
  metrics::counter renewals_;
};

}  // namespace loopserve::transport
