#pragma once

#include <chrono>
#include <vector>

#include <boost/intrusive/list_hook.hpp>

#include <loopserve/loop.hpp>

#include "server/base/waker.hpp"
#include "server/http/exchange.hpp"
#include "server/http/handler.hpp"
#include "server/transport/head_encoder.hpp"
#include "server/transport/input_buffer.hpp"
#include "server/transport/reply_batch.hpp"
#include "server/transport/statistics.hpp"

namespace loopserve::transport {

struct server_options {
  /// For a whole request head, from its first byte; and for a new connection's first request.
  duration head_timeout = std::chrono::seconds{10};
  duration idle_timeout = std::chrono::seconds{75};
  /// For a client that takes no byte of its response.
  duration send_timeout = std::chrono::seconds{60};
  bool server_timing = false;
  std::vector<http::exchange_observer*> observers;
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
  head_encoder encoder;
  reply_batch batch;
  spare_buffers spares;
  statistics stats;

 protected:
  ~connection_host() = default;
};

}  // namespace loopserve::transport
