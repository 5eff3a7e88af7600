#include "server/transport/server.hpp"

#include <system_error>

#include "server/transport/http1_connection.hpp"
#include "server/transport/http2_connection.hpp"
#include "server/transport/tcp_stream.hpp"
#include "server/transport/tls_handshake.hpp"

namespace loopserve::transport {

server::server(loop& owner, http::handler& answerer, log::daemon_log& log, server_options settings)
    : connection_host{owner, answerer, std::move(settings)}, log_{&log} {
  if (options.certificates != nullptr) {
    tls_ = std::make_unique<tls_acceptor>(events, log, *options.certificates);
  }
}

server::~server() {
  open_.clear_and_dispose(std::default_delete<connection>{});
  closed_.clear_and_dispose(std::default_delete<connection>{});
}

void server::listen(unique_fd socket) {
  listener_.emplace(events, std::move(socket), *log_,
                    [this](unique_fd accepted, const http::peer_address& peer) {
                      accept(std::move(accepted), peer);
                    });
}

void server::accept(unique_fd socket, const http::peer_address& peer) {
  try {
    adopt(make_tcp_stream(events, std::move(socket)), peer);
  } catch (const std::system_error& failure) {
    log_->warn(std::string{"dropped a new connection: "} + failure.what());
  }
}

void server::adopt(std::unique_ptr<stream> bytes, const http::peer_address& peer) {
  if (tls_) {
    open_.push_back(*new tls_handshake{*this, *tls_, {std::move(bytes), peer}});
  } else {
    open_.push_back(*new http1_connection{*this, {std::move(bytes), peer}});
  }
  stats.connections.add(1);
  stats.connections_accepted.add();
}

void server::hand_over(connection& closed, client_link client, protocol next) {
  dispose(closed);
  ++handed_over_;
  const auto start = [this](auto* successor) {
    open_.push_back(*successor);
    if (draining) successor->drain();
    successor->catch_up();
  };
  if (next != protocol::http2) {
    return start(new http1_connection{*this, std::move(client), next == protocol::http1_refused});
  }
  if (!http2_) http2_ = std::make_unique<http2_workspace>();
  stats.http2_connections.add();
  start(new http2_connection{*this, *http2_, std::move(client)});
}

void server::schedule(connection& ready) {
  if (std::exchange(ready.scheduled, true)) return;
  if (!std::exchange(answer_due_, true)) {
    events.set_immediate(named("http.answer", [this] { answer(); }));
  }
  ready_.push_back(&ready);
}

void server::answer() {
  // Connections scheduled from here on wait for the next turn, and its change notices.
  answer_due_ = false;
  answering_.clear();
  answering_.swap(ready_);
  const http::date today = http::current_date();
  encoder.set_date(today);
  if (http2_) http2_->encoder.set_date(today);
  handler.begin_answers();
  for (connection* each : answering_) {
    each->scheduled = false;
    each->serve();
  }
}

void server::dispose(connection& closed) {
  if (closed_.empty()) events.defer_close(named("http.close", [this] { destroy_closed(); }));
  closed_.splice(closed_.end(), open_, open_.iterator_to(closed));
}

void server::destroy_closed() {
  std::erase_if(ready_, [](const connection* each) { return each->is_closed(); });
  const std::size_t ended = closed_.size() - std::exchange(handed_over_, 0);
  stats.connections.add(-static_cast<std::int64_t>(ended));
  closed_.clear_and_dispose(std::default_delete<connection>{});
}

void server::drain() {
  if (listener_) listener_->accept_backlog();
  listener_.reset();
  draining = true;
  // A connection may leave the list while it is told.
  for (auto each = open_.begin(); each != open_.end();) (each++)->drain();
}

std::size_t server::abort_all() {
  const std::size_t count = open_.size();
  while (!open_.empty()) open_.front().abort(http::abort_reason::shutdown);
  return count;
}

}  // namespace loopserve::transport
