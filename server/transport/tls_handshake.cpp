#include "server/transport/tls_handshake.hpp"

#include <fmt/format.h>

namespace loopserve::transport {
namespace {

// A step that has begun is finished, so a round can be longer by one signature.
constexpr std::chrono::milliseconds handshake_time_per_turn{1};

}  // namespace

tls_handshake::tls_handshake(connection_host& host, tls_acceptor& acceptor, client_link client)
    : connection{host, std::move(client)}, acceptor_{&acceptor} {
  deadline_.set(host_->options.limits.head_timeout);
}

void tls_handshake::on_readable() {
  host_->events.name_handler("http.read");
  if (!is_closed()) acceptor_->enqueue(*this);
}

void tls_handshake::serve() {
  if (secure_ != nullptr || take_first_bytes()) {
    switch (secure_->shake_hands()) {
      case tls_stream::handshake_step::done:
        host_->stats.count(secure_->was_resumed() ? handshake_result::resumed
                                                  : handshake_result::full);
        return hand_over(secure_->chose_http2() ? successor::http2 : successor::http1);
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
  if (overdue_ && !is_closed()) fail(handshake_result::timeout, "it took too long");
}

bool tls_handshake::take_first_bytes() {
  const read_result::then next = link_.input.fill(*link_.bytes, host_->spares);
  const std::string_view first = link_.input.data();
  if (first.empty()) {
    link_.input.shrink(host_->spares);
    if (next == read_result::then::wait) {
      link_.bytes->await_input();
    } else {
      abort(http::abort_reason::client);  // a balancer's check of the port, and no failure
    }
    return false;
  }
  if (first[0] >= 'A' && first[0] <= 'Z') {
    host_->stats.count(handshake_result::plain_http);
    link_.welcome = link_.welcome == welcome::served ? welcome::needs_tls : link_.welcome;
    hand_over(successor::http1);
    return false;
  }
  auto secure = std::make_unique<tls_stream>(
      std::move(link_.bytes), first, acceptor_->certificates.current(), acceptor_->workspace);
  secure_ = secure.get();
  link_.bytes = std::move(secure);
  link_.input.discard(host_->spares);
  return true;
}

// A stalled loop runs its timers before it reads, so the client gets one more step.
void tls_handshake::on_deadline() {
  overdue_ = true;
  acceptor_->enqueue(*this);
}

void tls_handshake::drain() { deadline_.set(drain_patience); }

void tls_handshake::fail(handshake_result result, std::string_view why) {
  host_->stats.count(result);
  if (result == handshake_result::timeout) host_->stats.count(http::limit::head_timeout);
  acceptor_->log.debug(fmt::format("no TLS handshake with {}: {}", link_.peer.to_string(), why));
  abort(http::abort_reason::client);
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
    if (next.is_closed()) continue;
    next.serve();
    next.host().account(next);
    if (loop_->read_clock() >= end) break;
  }
  round_due_ = false;
  plan_round();
}

}  // namespace loopserve::transport
