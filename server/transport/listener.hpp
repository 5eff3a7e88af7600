#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <loopserve/detail/unique_fd.hpp>
#include <loopserve/loop.hpp>

#include "server/http/request.hpp"
#include "server/log/daemon_log.hpp"
#include "server/transport/deadline.hpp"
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
class listener final : private readiness_listener, private deadline::listener {
 public:
  using accept_function = std::function<void(unique_fd, const http::peer_address&)>;

  listener(loop& owner, unique_fd socket, log::daemon_log& log, statistics& stats,
           accept_function accepted);
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;
  ~listener();

  /// Takes every connection that the kernel has already completed, which closing would reset.
  void accept_backlog();

  /// While connections come and go quickly, the kernel is asked to keep each until its first bytes
  /// are there, which saves a wake-up. Otherwise not, so that silent ones are seen and counted.
  void note_ended(std::size_t connections);
  /// Returns whether the kernel may be keeping some, which accept_backlog() cannot take yet.
  bool stop_deferring();

 private:
  enum class progress { more, drained, refused };

  void on_readable() override;
  void on_deadline() override { stop_deferring(); }
  progress accept_up_to(int limit);

  loop* loop_;
  log::daemon_log* log_;
  statistics* stats_;
  accept_function accepted_;
  unique_fd socket_;
  readiness readiness_;
  timer resume_;
  deadline calm_{*loop_, *this};
  time_point counted_since_;
  std::size_t ended_ = 0;
  bool deferring_ = false;
  log::rate_limit complaints_{std::chrono::seconds{10}};
};

}  // namespace loopserve::transport
