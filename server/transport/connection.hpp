#pragma once

#include <chrono>
#include <vector>

#include <boost/intrusive/list_hook.hpp>

#include <loopserve/loop.hpp>

#include "server/base/waker.hpp"
#include "server/http/exchange.hpp"
#include "server/http/handler.hpp"
#include "server/transport/arrival_clock.hpp"
#include "server/transport/head_encoder.hpp"
#include "server/transport/input_buffer.hpp"
#include "server/transport/reply_batch.hpp"
#include "server/transport/statistics.hpp"

namespace loopserve::transport {

class certificate_watcher;

// Closing with input unread makes the kernel reset the connection, which can destroy the last
// response before the client has it. So input is discarded until it ends, or for this long.
inline constexpr std::chrono::seconds linger_time{2};
// While draining, for a request that is presumably on its way.
inline constexpr std::chrono::seconds drain_patience{1};

struct server_options {
  /// For a whole request head, from its first byte; and for a new connection's first request.
  duration head_timeout = std::chrono::seconds{10};
  duration idle_timeout = std::chrono::seconds{75};
  /// For a client that takes no byte of its response.
  duration send_timeout = std::chrono::seconds{60};
  bool server_timing = false;
  std::vector<http::exchange_observer*> observers;
  /// Whether a client of a plain port may speak HTTP/2.
  bool plain_http2 = false;
  /// If set, the port speaks TLS.
  const certificate_watcher* certificates = nullptr;
};

enum class protocol {
  http1,
  http1_refused,  ///< plain HTTP on a TLS port
  http2,
};

/// What passes from one kind of connection to the next.
struct client_link {
  std::unique_ptr<stream> bytes;
  http::peer_address peer;
  input_buffer input;  ///< read, but not yet acted on
};

/// What a server needs of a connection, whatever its protocol.
class connection : public boost::intrusive::list_base_hook<> {
 public:
  virtual ~connection() = default;

  /// Answers what can be answered. Runs in the check phase, once scheduled.
  virtual void serve() = 0;
  /// Ends the connection once it has no request under way.
  virtual void drain() = 0;
  virtual void abort(http::abort_reason reason) = 0;
  virtual bool is_closed() const = 0;

  bool scheduled = false;
};

/// What the connections of one server share.
class connection_host {
 public:
  connection_host(loop& owner, http::handler& answerer, server_options settings)
      : events{owner}, handler{answerer}, options{std::move(settings)} {}

  /// Has serve() called in the next check phase to start.
  virtual void schedule(connection& ready) = 0;
  /// Has the connection destroyed in a close phase. Call it once.
  virtual void dispose(connection& closed) = 0;
  /// Disposes of `closed`, and goes on with its client in another protocol.
  virtual void hand_over(connection& closed, client_link client, protocol next) = 0;

  void report(const http::request& asked, const http::outcome& result) {
    stats.record(asked.method, result);
    for (http::exchange_observer* observer : options.observers) {
      observer->on_exchange(asked, result);
    }
  }

  loop& events;
  http::handler& handler;
  const server_options options;
  bool draining = false;
  arrival_clock arrival{events};
  head_encoder encoder;
  reply_batch batch;
  spare_buffers spares;
  statistics stats;

 protected:
  ~connection_host() = default;
};

}  // namespace loopserve::transport
