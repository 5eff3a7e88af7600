#include "server/transport/server.hpp"

#include <system_error>

#include "server/transport/http1_connection.hpp"
#include "server/transport/http2_connection.hpp"
#include "server/transport/parting.hpp"
#include "server/transport/tcp_stream.hpp"
#include "server/transport/tls_handshake.hpp"

namespace loopserve::transport {

server::server(loop& owner, http::handler& answerer, log::daemon_log& log, server_options settings)
    : connection_host{owner, answerer, std::move(settings)}, log_{&log}, open_{*this, log} {
  if (options.certificates != nullptr) {
    tls_ = std::make_unique<tls_acceptor>(events, log, *options.certificates);
  }
}

server::~server() {
  last_accept_.cancel();
  closed_.clear_and_dispose(std::default_delete<connection>{});
}

void server::listen(unique_fd socket) {
  listener_.emplace(events, std::move(socket), *log_, stats,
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
  stats.connections_accepted.add();
  bytes->await_input();
  client_link client{.bytes = std::move(bytes),
                     .peer = peer,
                     .welcome = open_.make_room() ? welcome::served : welcome::no_room};
  connection* opened = nullptr;
  if (tls_) {
    opened = new tls_handshake{*this, *tls_, std::move(client)};
  } else {
    opened = new http1_connection{*this, std::move(client)};
  }
  open_.add(*opened);
  if (draining) opened->drain();
  open_.account(*opened);
}

void server::hand_over(connection& closed, client_link client, successor next) {
  connection* started = nullptr;
  if (next == successor::http1) {
    started = new http1_connection{*this, std::move(client)};
  } else if (next == successor::parting) {
    started = new parting{*this, std::move(client)};
  } else {
    if (!http2_) http2_ = std::make_unique<http2_workspace>();
    stats.http2_connections.add();
    started = new http2_connection{*this, *http2_, std::move(client)};
  }
  dispose(closed);
  open_.add(*started);
  if (draining) started->drain();
  started->catch_up();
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
    if (each->is_closed()) continue;
    each->serve();
    if (staged.empty() || staged.back().from != each) {
      account(*each);
    } else if (staged.back().odd || !batch.has_room_for_a_part()) {
      send_staged();
    }
  }
  send_staged();
}

// A write takes the kernel through so much code that ours runs cold after it. So each step is taken
// for several connections before the next.
void server::send_staged() {
  if (staged.empty()) return;
  for (staged_replies& each : staged) each.from->write_replies(each);
  for (staged_replies& each : staged) each.from->finish_replies(each);
  batch.clear();
  for (const staged_replies& each : staged) open_.account(*each.from);
  staged.clear();
}

void server::account(connection& served) {
  send_staged();  // first, since the roster may end the connections that they are for
  open_.account(served);
}

void server::dispose(connection& closed) {
  if (closed_.empty()) events.defer_close(named("http.close", [this] { destroy_closed(); }));
  open_.remove(closed);
  closed_.push_back(closed);
}

void server::destroy_closed() {
  std::erase_if(ready_, [](const connection* each) { return each->is_closed(); });
  if (listener_ && !draining) listener_->note_ended(closed_.size());
  closed_.clear_and_dispose(std::default_delete<connection>{});
}

void server::drain() {
  // For the first bytes of a client that has connected, and would be reset.
  constexpr std::chrono::milliseconds deferred_patience{100};
  if (listener_ && listener_->stop_deferring()) {
    last_accept_ =
        events.set_timeout(deferred_patience, named("shutdown", [this] { close_port(); }));
  } else {
    close_port();
  }
  draining = true;
  for (connection* each : open_.all()) each->drain();
}

void server::close_port() {
  if (listener_) listener_->accept_backlog();
  listener_.reset();
}

std::size_t server::abort_all() {
  last_accept_.cancel();
  listener_.reset();
  const std::vector<connection*> all = open_.all();
  for (connection* each : all) each->abort(http::abort_reason::shutdown);
  return all.size();
}

}  // namespace loopserve::transport
