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

http1_connection::http1_connection(connection_host& host, client_link client, bool refused)
    : host_{&host},
      stream_{std::move(client.bytes)},
      input_{std::move(client.input)},
      deadline_{host.events, *this},
      received_{host.events.now()},
      peer_{client.peer},
      refused_{refused},
      may_turn_http2_{host.options.plain_http2 && host.options.certificates == nullptr} {
  stream_->set_listener(*this);
  stream_->await_input();
  deadline_.set(host_->options.head_timeout);
}

void http1_connection::catch_up() {
  read();
  if (!input_.empty() || input_ended_) wake();
}

void http1_connection::on_readable() {
  host_->events.name_handler("http.read");
  if (stage_ == stage::closed) return;
  if (stage_ == stage::end_of_input) {
    discard_input();
  } else if (!input_ended_) {
    if (read()) wake();
  } else if (stream_->was_reset()) {
    abort(http::abort_reason::client);
  } else {
    stream_->await_input();
  }
}

void http1_connection::on_writable() {
  host_->events.name_handler("http.writable");
  output_blocked_ = false;
  wake();
}

void http1_connection::wake() {
  if (stage_ != stage::closed) host_->schedule(*this);
}

bool http1_connection::read() {
  using then = read_result::then;
  const std::size_t before = input_.data().size();
  const then next = input_.fill(*stream_, host_->spares);
  if (next == then::failed) {
    abort(http::abort_reason::client);
    return false;
  }
  unread_input_ = next == then::more;
  input_ended_ = next == then::ended;
  if (!unread_input_) stream_->await_input();

  const bool grew = input_.data().size() != before;
  if (grew && !scheduled) received_ = host_->arrival.of(*stream_);
  input_.release_if_empty(host_->spares);
  return grew || input_ended_;
}

void http1_connection::discard_input() {
  std::array<char, 64 * 1024> ignored;
  const read_result::then next = stream_->read(ignored).next;
  if (next == read_result::then::more) {
    wake();
  } else if (next == read_result::then::wait) {
    stream_->await_input();
  } else {
    close();
  }
}

void http1_connection::serve() {
  if (stage_ == stage::closed) return;
  if (stage_ == stage::end_of_input) return discard_input();

  if (transfer_) {
    advance_transfer();
  } else {
    answer_requests();
  }
  if (stage_ >= stage::end_of_input) return;
  if (transfer_ && input_ended_) transfer_->probe_client(*stream_);
  // Bytes read now came after this turn's change notices were taken, so they wait a turn.
  if (unread_input_ && read()) wake();
  input_.release_if_empty(host_->spares);
}

void http1_connection::answer_requests() {
  if (may_turn_http2_ && input_.data().starts_with("PRI * HTTP/2")) return turn_to_http2();
  input_.consume(blank_prefix(input_.data()));
  if (!head_may_be_complete()) return await_request();

  reply_batch& batch = host_->batch;
  batch_end end = fill_batch();
  const reply_batch::item* const odd_item = batch.items().data() + batch.items().size();
  const std::size_t answered = batch.empty() ? 0 : batch.items().back().input_end;
  const bool goes_on = batch.empty() || write_batch();
  batch.clear();
  if (!goes_on) return;

  if (end.odd) {
    transfer_ = std::make_unique<transfer>(*host_, *odd_item, received_, std::move(*end.odd));
    input_.consume(odd_item->input_end - answered);
    advance_transfer();
  } else if (end.input_left) {
    wait_for(stage::next_request);
    wake();
  } else {
    if (answered != 0) wait_for(stage::next_request);
    await_request();
  }
}

void http1_connection::turn_to_http2() {
  wait_for(stage::closed);
  host_->hand_over(*this, {std::move(stream_), peer_, std::exchange(input_, {})}, protocol::http2);
}

// Parsing a head again for each byte that trickles in would take quadratic time.
bool http1_connection::head_may_be_complete() const {
  const std::string_view input = input_.data();
  if (searched_ == 0 || input.size() >= head_limit) return !input.empty();
  const std::string_view added = input.substr(searched_ - std::min(searched_, 2U));
  return added.find("\n\r\n") != std::string_view::npos ||
         added.find("\n\n") != std::string_view::npos;
}

http1_connection::batch_end http1_connection::fill_batch() {
  reply_batch& batch = host_->batch;
  const std::string_view input = input_.data();
  searched_ = 0;
  for (std::size_t position = 0; position != input.size();) {
    if (batch.is_full()) return {.input_left = true};
    reply_batch::item& item = batch.next();
    const parsed_head head = parse_head(input.substr(position), item.request, item.joined);
    if (head.outcome == parsed_head::state::incomplete) break;
    // Only a reply that can be asked for again may risk being discarded.
    if (!item.request.only_reads() && !batch.empty()) return {.input_left = true};

    position += head.size;
    position += blank_prefix(input.substr(position));
    item.input_end = position;
    http::reply reply = reply_to(head, item);
    auto* ready = std::get_if<http::response>(&reply);
    if (ready == nullptr || !batch.accepts(*ready)) {
      return {.odd = std::make_unique<http::reply>(std::move(reply))};
    }
    if (host_->options.server_timing) {
      add_server_timing(*ready, host_->events.read_clock() - received_);
    }
    batch.add(*ready, host_->encoder);
    if (item.after == persistence::close) break;
  }
  return {};
}

http::reply http1_connection::reply_to(const parsed_head& head, reply_batch::item& item) {
  item.request.peer = peer_;
  may_turn_http2_ = false;
  // A body is never read, so nothing after it could be told from it: the connection must end.
  item.linger =
      head.has_body || head.outcome == parsed_head::state::malformed || refused_ || host_->draining;
  if (item.linger || !head.keep_alive) {
    item.after = persistence::close;
  } else {
    item.after = head.is_http10 ? persistence::keep_alive : persistence::implied;
  }
  if (refused_) return http::make_error(400, "this port speaks TLS; use an https:// address");
  if (head.outcome == parsed_head::state::malformed) {
    return http::make_error(head.status, head.problem);
  }
  host_->events.set_subject(item.request.target);
  return host_->handler.handle(item.request, *this);
}

bool http1_connection::write_batch() {
  reply_batch& batch = host_->batch;
  const write_result written = stream_->write(batch.pieces(), false);
  const time_point now = host_->events.read_clock();
  host_->stats.sent_bytes.add(written.size);

  http::outcome result;
  split_time(result, {received_, now, now}, {}, {});
  std::size_t left = written.size;
  for (reply_batch::item& item : batch.items()) {
    if (left < item.size()) {
      transfer_ = std::make_unique<transfer>(*host_, item, received_, left);
      input_.consume(item.input_end);
      advance_transfer();
      return false;
    }
    left -= item.size();
    result.status = item.status;
    result.body_bytes = item.body.view.size();
    host_->report(item.request, result);
  }

  const reply_batch::item& last = batch.items().back();
  input_.consume(last.input_end);
  if (last.after == persistence::close) finish(last.linger);
  return last.after != persistence::close;
}

void http1_connection::advance_transfer() {
  if (output_blocked_) return;
  switch (transfer_->advance(*stream_)) {
    case transfer::progress::needs_storage:
      return wait_for(stage::storage);
    case transfer::progress::needs_client:
      output_blocked_ = true;
      stream_->await_output();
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
  if (input_.empty()) return await_request();
  wake();
}

void http1_connection::await_request() {
  if (input_ended_) return close();
  if (!input_.empty()) {
    searched_ = static_cast<std::uint32_t>(input_.data().size());
    input_.grow_if_full();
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
      return deadline_.set(host_->options.head_timeout);
    case stage::next_request:
      return deadline_.set(host_->options.idle_timeout);
    case stage::client:
      backlog_ = static_cast<std::uint32_t>(stream_->backlog());
      return deadline_.set(host_->options.send_timeout);
    case stage::end_of_input:
      return deadline_.set(linger_time);
    case stage::storage:  // which has deadlines of its own
    case stage::closed:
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
  if (stage_ == stage::rest_of_head) {
    refuse_slow_head();
  } else if (stage_ != stage::client) {
    close();
  } else if (stream_->backlog() < backlog_) {
    wait_for(stage::client);  // it reads, though too slowly to have made the socket writable
  } else {
    abort(http::abort_reason::timeout);
  }
}

void http1_connection::refuse_slow_head() {
  reply_batch::item& item = host_->batch.next();
  parse_head(input_.data(), item.request, item.joined);  // for the log
  item.request.peer = peer_;
  item.after = persistence::close;
  item.linger = true;
  transfer_ = std::make_unique<transfer>(
      *host_, item, received_, http::make_error(408, "the request head did not arrive in time"));
  wait_for(stage::storage);
  wake();
}

void http1_connection::drain() {
  if (stage_ == stage::first_request) deadline_.set(drain_patience);
  if (stage_ != stage::next_request) return;
  if (!input_ended_) read();
  wake();
}

void http1_connection::abort(http::abort_reason reason) {
  if (transfer_) {
    transfer_->abort(reason);
    transfer_.reset();
    stream_->abandon();
  }
  close();
}

void http1_connection::finish(bool linger) {
  if (input_ended_ || (!linger && input_.empty() && !unread_input_)) return close();
  input_ = {};
  stream_->end_output();
  wait_for(stage::end_of_input);
  if (unread_input_) wake();
}

void http1_connection::close() {
  if (stage_ == stage::closed) return;
  wait_for(stage::closed);
  input_.discard(host_->spares);
  host_->dispose(*this);
}

}  // namespace loopserve::transport
