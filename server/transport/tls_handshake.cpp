#include "server/transport/tls_handshake.hpp"

#include <fmt/format.h>

namespace loopserve::transport {
namespace {

// A step that has begun is finished, so a round can be longer by one signature.
constexpr std::chrono::milliseconds handshake_time_per_turn{1};

}  // namespace

tls_handshake::tls_handshake(connection_host& host, tls_acceptor& acceptor, client_link client)
    : host_{&host},
      acceptor_{&acceptor},
      client_{std::move(client)},
      deadline_{host.events, *this} {
  client_.bytes->set_listener(*this);
  client_.bytes->await_input();
  deadline_.set(host_->options.head_timeout);
}

void tls_handshake::on_readable() {
  host_->events.name_handler("http.read");
  if (!closed_) acceptor_->enqueue(*this);
}

void tls_handshake::serve() {
  if (secure_ != nullptr || take_first_bytes()) {
    switch (secure_->shake_hands()) {
      case tls_stream::handshake_step::done:
        host_->stats.count(secure_->was_resumed() ? handshake_result::resumed
                                                  : handshake_result::full);
        return hand_over(secure_->chose_http2() ? protocol::http2 : protocol::http1);
      case tls_stream::handshake_step::failed:
        return fail(handshake_result::failed, take_tls_error());
      case tls_stream::handshake_step::needs_input:
        secure_->await_input();
        break;
      case tls_stream::handshake_step::needs_output:
        secure_->await_output();
        break;
    }
  }
  if (overdue_ && !closed_) fail(handshake_result::timeout, "it took too long");
}

bool tls_handshake::take_first_bytes() {
  const read_result::then next = client_.input.fill(*client_.bytes, host_->spares);
  const std::string_view first = client_.input.data();
  if (first.empty()) {
    client_.input.release_if_empty(host_->spares);
    if (next == read_result::then::wait) {
      client_.bytes->await_input();
    } else {
      abort(http::abort_reason::client);  // a balancer's check of the port, and no failure
    }
    return false;
  }
  if (first[0] >= 'A' && first[0] <= 'Z') {
    host_->stats.count(handshake_result::plain_http);
    hand_over(protocol::http1_refused);
    return false;
  }
  auto secure = std::make_unique<tls_stream>(
      std::move(client_.bytes), first, acceptor_->certificates.current(), acceptor_->workspace);
  secure_ = secure.get();
  client_.bytes = std::move(secure);
  client_.input.discard(host_->spares);
  return true;
}

// A stalled loop runs its timers before it reads, so the client gets one more step.
void tls_handshake::on_deadline() {
  overdue_ = true;
  acceptor_->enqueue(*this);
}

void tls_handshake::drain() { deadline_.set(drain_patience); }

void tls_handshake::hand_over(protocol next) {
  leave();
  host_->hand_over(*this, std::move(client_), next);
}

void tls_handshake::fail(handshake_result result, std::string_view why) {
  host_->stats.count(result);
  acceptor_->log.debug(fmt::format("no TLS handshake with {}: {}", client_.peer.to_string(), why));
  abort(http::abort_reason::client);
}

void tls_handshake::abort(http::abort_reason /*reason*/) {
  leave();
  host_->dispose(*this);
}

void tls_handshake::leave() {
  closed_ = true;
  deadline_.clear();
  place_in_line.unlink();
}

void tls_acceptor::enqueue(tls_handshake& ready) {
  if (!ready.place_in_line.is_linked()) line_.push_back(ready);
  plan_round();
}

void tls_acceptor::plan_round() {
  if (line_.empty() || std::exchange(round_due_, true)) return;
  next_round_ = loop_->set_immediate(named("tls.handshake", [this] { run_round(); }));
}

void tls_acceptor::run_round() {
  const time_point end = loop_->read_clock() + handshake_time_per_turn;
  while (!line_.empty()) {
    tls_handshake& next = line_.front();
    line_.pop_front();
    next.serve();
    if (loop_->read_clock() >= end) break;
  }
  round_due_ = false;
  plan_round();
}

}  // namespace loopserve::transport
