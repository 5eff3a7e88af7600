#pragma once

#include <chrono>
#include <vector>

#include <loopserve/loop.hpp>

#include "server/http/exchange.hpp"
#include "server/http/handler.hpp"
#include "server/transport/arrival_clock.hpp"
#include "server/transport/client_memory.hpp"
#include "server/transport/head_encoder.hpp"
#include "server/transport/input_buffer.hpp"
#include "server/transport/load_shedder.hpp"
#include "server/transport/reply_batch.hpp"
#include "server/transport/statistics.hpp"

namespace loopserve::transport {

class certificate_watcher;
class connection;
class http1_connection;

struct server_limits {
  /// For a whole request head, from its first byte; and for a new connection's first request.
  duration head_timeout = std::chrono::seconds{10};
  duration idle_timeout = std::chrono::seconds{75};
  /// For a client that takes no byte of its response.
  duration send_timeout = std::chrono::seconds{60};
  /// How long requests may keep waiting for the loop before costly ones are refused; 0 for ever.
  duration overload_delay{};
  std::size_t connections = 1024;
  /// Further connections, kept only to be told that there is no room.
  std::size_t turned_away = 16;
  /// For all that connections hold, in this process and in the kernel.
  std::size_t memory = std::size_t{256} << 20U;
};

struct server_options {
  server_limits limits;
  /// Whether the operator can raise the limits, and so is told when one is reached.
  bool warns_at_limits = false;
  bool server_timing = false;
  std::vector<http::exchange_observer*> observers;
  /// Whether a client of a plain port may speak HTTP/2.
  bool plain_http2 = false;
  /// If set, the port speaks TLS.
  const certificate_watcher* certificates = nullptr;
};

enum class successor { http1, http2, parting };

/// Whether a client's requests are served, and if not, why.
enum class welcome : std::uint8_t { served, needs_tls, no_room };

/// What passes from one kind of connection to the next.
struct client_link {
  std::unique_ptr<stream> bytes;
  http::peer_address peer;
  input_buffer input;  ///< read, but not yet acted on
  /// No less than what the kernel holds of the socket's traffic.
  std::uint32_t in_kernel = 0;
  transport::welcome welcome = welcome::served;
};

/// A connection's part of the batch, from when it is made until it has been written.
struct staged_replies {
  http1_connection* from;
  reply_batch::part replies;
  bool input_left = false;           ///< whole requests may remain
  std::unique_ptr<http::reply> odd;  ///< for the batch's next item, which could not join it
  std::size_t written = 0;
  time_point written_at;
};

/// What the connections of one server share.
class connection_host {
 public:
  connection_host(loop& owner, http::handler& answerer, server_options settings)
      : events{owner}, handler{answerer}, options{std::move(settings)} {}

  /// Has serve() called in the next check phase to start.
  virtual void schedule(connection& ready) = 0;
  /// Counts what it now holds. That may end other connections, or this one.
  virtual void account(connection& served) = 0;
  /// Has the connection destroyed in a close phase. Call it once.
  virtual void dispose(connection& closed) = 0;
  /// Disposes of `closed`, and goes on with its client.
  virtual void hand_over(connection& closed, client_link client, successor next) = 0;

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
  statistics stats;
  client_memory memory{options.limits.memory, stats};
  arrival_clock arrival{events};
  load_shedder shedder{events, arrival, memory, options.limits.overload_delay};
  head_encoder encoder;
  reply_batch batch;
  /// The host has them written before it lets anything else happen to their connections.
  std::vector<staged_replies> staged;
  spare_buffers spares;

 protected:
  ~connection_host() = default;
};

}  // namespace loopserve::transport
