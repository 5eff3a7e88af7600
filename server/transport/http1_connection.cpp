#include "server/transport/http1_connection.hpp"

#include <algorithm>
#include <array>

namespace loopserve::transport {
namespace {

/// RFC 9112, section 2.2: blank lines may come before a request.
std::size_t blank_prefix(std::string_view input) {
  std::size_t size = 0;
  while (size < input.size() && (input[size] == '\r' || input[size] == '\n')) ++size;
  return size;
}

}  // namespace

http1_connection::http1_connection(connection_host& host, client_link client)
    : connection{host, std::move(client)},
      may_turn_http2_{host.options.plain_http2 && host.options.certificates == nullptr} {
  deadline_.set(host_->options.limits.head_timeout);
}

void http1_connection::on_readable() {
  if (!input_ended_ || is_closed()) return connection::on_readable();
  host_->events.name_handler("http.read");
  if (socket().was_reset()) return abort(http::abort_reason::client);
  socket().await_input();
}

void http1_connection::serve() {
  if (transfer_) {
    advance_transfer();
  } else if (answer_requests()) {
    return;
  }
  end_serving();
}

void http1_connection::end_serving() {
  if (is_closed()) return;
  if (transfer_ && input_ended_) transfer_->probe_client();
  // Bytes read now came after this turn's change notices were taken, so they wait a turn.
  if (unread_input_ && read()) wake();
  if (!scheduled) link_.input.shrink(host_->spares);
}

standing http1_connection::awaits() const {
  if (!transfer_) return standing::idle;
  return stage_ == stage::client ? standing::sending : standing::working;
}

std::size_t http1_connection::memory() const {
  return sizeof *this + (transfer_ ? transfer_->memory() : 0);
}

bool http1_connection::answer_requests() {
  if (may_turn_http2_ && link_.input.data().starts_with("PRI * HTTP/2")) {
    hand_over(successor::http2);
    return false;
  }
  link_.input.consume(blank_prefix(link_.input.data()));
  staged_replies staged{.from = this};
  if (head_may_be_complete()) fill_batch(staged);
  if (host_->batch.empty()) {
    follow_replies(staged);
    return false;
  }
  staged.replies = host_->batch.take_part();
  host_->staged.push_back(std::move(staged));
  return true;
}

void http1_connection::write_replies(staged_replies& staged) {
  const bool is_last = staged.replies.items.back().after == persistence::close;
  staged.written = write(staged.replies.pieces, is_last ? output::last : output::response).size;
  staged.written_at = host_->events.read_clock();
}

void http1_connection::finish_replies(staged_replies& staged) {
  if (report_replies(staged)) follow_replies(staged);
  end_serving();
}

void http1_connection::follow_replies(staged_replies& staged) {
  const std::span<const reply_batch::item> answered = staged.replies.items;
  if (staged.odd) {
    const reply_batch::item& asked = host_->batch.unadded();
    transfer_ = std::make_unique<transfer>(*this, asked, received_, std::move(*staged.odd));
    link_.input.consume(asked.input_end - (answered.empty() ? 0 : answered.back().input_end));
    return advance_transfer();
  }
  if (!answered.empty()) wait_for(stage::next_request);
  if (staged.input_left) return wake();
  await_request();
}

// Parsing a head again for each byte that trickles in would take quadratic time.
bool http1_connection::head_may_be_complete() const {
  const std::string_view input = link_.input.data();
  if (searched_ == 0 || input.size() >= head_limit) return !input.empty();
  const std::string_view added = input.substr(searched_ - std::min(searched_, 2U));
  return added.find("\n\r\n") != std::string_view::npos ||
         added.find("\n\n") != std::string_view::npos;
}

void http1_connection::fill_batch(staged_replies& staged) {
  reply_batch& batch = host_->batch;
  const std::string_view input = link_.input.data();
  searched_ = 0;
  for (std::size_t position = 0; position != input.size();) {
    if (batch.is_full()) {
      host_->stats.count(http::limit::pipelined_requests);
      staged.input_left = true;
      return;
    }
    reply_batch::item& item = batch.next();
    const parsed_head head = parse_head(input.substr(position), item.request, item.joined);
    if (head.outcome == parsed_head::state::incomplete) break;
    // Only a reply that can be asked for again may risk being discarded.
    if (!item.request.only_reads() && !batch.empty()) {
      staged.input_left = true;
      return;
    }

    position += head.size;
    position += blank_prefix(input.substr(position));
    item.input_end = position;
    http::reply reply = reply_to(head, item);
    auto* ready = std::get_if<http::response>(&reply);
    if (ready == nullptr || !batch.accepts(*ready, known_room())) {
      staged.odd = std::make_unique<http::reply>(std::move(reply));
      return;
    }
    if (host_->options.server_timing) {
      add_server_timing(*ready, host_->events.read_clock() - received_);
    }
    batch.add(*ready, host_->encoder);
    if (item.after == persistence::close) break;
  }
}

http::reply http1_connection::reply_to(const parsed_head& head, reply_batch::item& item) {
  item.request.peer = link_.peer;
  may_turn_http2_ = false;
  // A body is never read, so nothing after it could be told from it: the connection must end.
  item.linger = head.has_body || head.outcome == parsed_head::state::malformed ||
                link_.welcome != welcome::served || host_->draining;
  if (head.has_body) host_->stats.count(http::limit::request_body);
  if (item.linger || !head.keep_alive) {
    item.after = persistence::close;
  } else {
    item.after = head.is_http10 ? persistence::keep_alive : persistence::implied;
  }
  if (head.refused.status != 0 && link_.welcome == welcome::served) return refuse(head.refused);
  return ask(item.request, *this);
}

bool http1_connection::report_replies(const staged_replies& staged) {
  http::outcome result;
  split_time(result, {received_, staged.written_at, staged.written_at}, {}, {});
  std::size_t left = staged.written;
  for (reply_batch::item& item : staged.replies.items) {
    if (left < item.size()) {
      transfer_ = std::make_unique<transfer>(*this, item, received_, left);
      link_.input.consume(item.input_end);
      advance_transfer();
      return false;
    }
    left -= item.size();
    result.status = item.status;
    result.body_bytes = item.body.view.size();
    host_->report(item.request, result);
  }

  const reply_batch::item& last = staged.replies.items.back();
  const bool is_last = last.after == persistence::close;
  link_.input.consume(last.input_end);
  if (is_last) finish(last.linger);
  return !is_last;
}

void http1_connection::advance_transfer() {
  if (output_blocked_) return;
  switch (transfer_->advance()) {
    case transfer::progress::needs_storage:
      return wait_for(stage::storage);
    case transfer::progress::needs_client:
      return wait_for(stage::client);
    case transfer::progress::aborted:
      // An orderly close short of Content-Length is an error to every client.
      transfer_.reset();
      return close();
    case transfer::progress::finished:
      break;
  }
  const std::unique_ptr<transfer> ended = std::move(transfer_);
  if (ended->after() == persistence::close) return finish(ended->linger());
  wait_for(stage::next_request);
  if (link_.input.empty()) return await_request();
  wake();
}

void http1_connection::await_request() {
  if (input_ended_) return close();
  if (!link_.input.empty()) {
    searched_ = static_cast<std::uint32_t>(link_.input.data().size());
    link_.input.grow_if_full();
    if (stage_ != stage::rest_of_head) wait_for(stage::rest_of_head);
  } else if (host_->draining && stage_ == stage::next_request && !unread_input_) {
    close();
  }
}

void http1_connection::wait_for(stage next) {
  stage_ = next;
  switch (next) {
    case stage::first_request:
    case stage::rest_of_head:
      return deadline_.set(host_->options.limits.head_timeout);
    case stage::next_request:
      return deadline_.set(host_->options.limits.idle_timeout);
    case stage::client:
      return await_output();
    case stage::storage:  // which has deadlines of its own
      return deadline_.clear();
  }
}

void http1_connection::on_deadline() {
  // A stalled loop runs its timers before it reads, and must not blame the client for that.
  if (stage_ <= stage::rest_of_head && !input_ended_ && (scheduled || read()) &&
      head_may_be_complete()) {
    deadline_.set(drain_patience);
    return wake();
  }
  if (is_closed()) return;
  if (stage_ == stage::rest_of_head) {
    refuse_slow_head();
  } else if (stage_ != stage::client) {
    host_->stats.count(is_new() ? http::limit::head_timeout : http::limit::idle_timeout);
    close();
  } else {
    renew_send_timeout();
  }
}

void http1_connection::refuse_slow_head() {
  reply_batch::item& item = host_->batch.next();
  parse_head(link_.input.data(), item.request, item.joined);  // for the log
  item.request.peer = link_.peer;
  item.after = persistence::close;
  item.linger = true;
  transfer_ = std::make_unique<transfer>(
      *this, item, received_,
      refuse({408, "the request head did not arrive in time", http::limit::head_timeout}));
  wait_for(stage::storage);
  wake();
}

void http1_connection::drain() {
  if (stage_ == stage::first_request) deadline_.set(drain_patience);
  if (stage_ == stage::next_request) catch_up();
}

void http1_connection::make_way() {
  if (read() && head_may_be_complete()) return wake();
  if (!is_closed()) drop();
}

bool http1_connection::cancel(http::abort_reason reason) {
  if (!transfer_) return false;
  std::exchange(transfer_, nullptr)->abort(reason);
  return true;
}

void http1_connection::finish(bool linger) {
  if (input_ended_ || (!linger && link_.input.empty() && !unread_input_)) return close();
  hand_over(successor::parting);
}

}  // namespace loopserve::transport
