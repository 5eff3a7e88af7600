#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <loopserve/loop.hpp>

#include "server/base/unique_fd.hpp"
#include "server/http/request.hpp"
#include "server/log/daemon_log.hpp"
#include "server/transport/readiness.hpp"
#include "server/transport/statistics.hpp"

namespace loopserve::transport {

struct listen_options {
  std::string address;  ///< numeric
  std::uint16_t port = 0;
  std::string_view setting;  ///< the flag that chose them, for error messages
  bool reuse_port = false;
};

struct listening_socket {
  unique_fd fd;
  std::string address;  ///< `ADDR:PORT`, with the port that the kernel chose if asked to
  bool loopback_only = false;
};

/// Throws startup_error.
listening_socket listen_on(const listen_options& where);

/// Accepts connections, and keeps the loop alive, until it is destroyed.
class listener final : private readiness_listener {
 public:
  using accept_function = std::function<void(unique_fd, const http::peer_address&)>;

  listener(loop& owner, unique_fd socket, log::daemon_log& log, statistics& stats,
           accept_function accepted);
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;
  ~listener();

  /// Takes every connection that the kernel has already completed, which closing would reset.
  void accept_backlog();

 private:
  enum class progress { more, drained, refused };

  void on_readable() override;
  progress accept_up_to(int limit);

  loop* loop_;
  log::daemon_log* log_;
  statistics* stats_;
  accept_function accepted_;
  unique_fd socket_;
  readiness readiness_;
  timer resume_;
  log::rate_limit complaints_{std::chrono::seconds{10}};
};

}  // namespace loopserve::transport
