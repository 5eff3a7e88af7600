#include "server/transport/http2_connection.hpp"

#include <algorithm>

namespace loopserve::transport {
namespace {

// Then other connections have their turn.
constexpr int writes_per_turn = 4;

time_point later_by(time_point start, duration limit) {
  return start == time_point::max() ? start : start + limit;
}

}  // namespace

http2_connection::http2_connection(connection_host& host, http2_workspace& shared,
                                   client_link client)
    : connection{host, std::move(client)},
      shared_{&shared},
      replies_{*this, shared},
      session_{host, shared, replies_, link_.peer},
      last_active_{host.events.now()} {
  received_ = host.arrival.of(socket());
}

standing http2_connection::awaits() const {
  if (output_blocked_ || replies_.stalled_since() != time_point::max()) return standing::sending;
  return replies_.empty() ? standing::idle : standing::working;
}

std::size_t http2_connection::memory() const {
  return sizeof *this + unsent_.capacity() + replies_.memory() + session_.memory();
}

void http2_connection::serve() {
  const bool was_blocked = output_blocked_;
  if (!unsent_.empty() && !output_blocked_) write_unsent();
  bool more = true;
  for (int writes = 0; more && writes < writes_per_turn; ++writes) {
    if (failing_ || is_closed() || output_blocked_) break;
    const std::size_t space = room();
    output_blocked_ = space == 0;
    if (output_blocked_) break;
    shared_->batch.limit_to(space);
    more = make_frames();
    write_batch();
  }
  if (is_closed()) return;
  // With no more window updates to come, the rest could not be sent.
  if (input_ended_ && (output_blocked_ || !more)) return abort(http::abort_reason::client);
  if (was_blocked) return;  // its time limit runs on

  replies_.settle(output_blocked_);
  // A body that failed at once has left its RST_STREAM in the batch, which others will use next.
  write_batch();
  if (is_closed()) return;
  if (more && !output_blocked_) wake();
  await_next();
}

bool http2_connection::make_frames() {
  if (host_->draining && stop_at_ == time_point::max()) {
    session_.warn_of_end();
    stop_at_ = host_->events.now() + drain_patience;
  }
  take_input();
  if (failing_) return false;
  if (link_.welcome != welcome::served && !is_new()) session_.stop_accepting();
  const bool input_left = shared_->batch.is_full();
  if (!input_left && std::exchange(overdue_, false)) act_on_time_limits();
  return replies_.fill_batch() || input_left;
}

void http2_connection::take_input() {
  std::string_view rest = link_.input.data();
  const std::uint32_t last_stream = session_.last_stream();
  const bool was_inside_head = session_.is_inside_head();
  if (session_.receive(rest, received_)) {
    failing_ = true;
    replies_.drop_open(http::abort_reason::client);
    return;
  }
  if (session_.last_stream() != last_stream) last_active_ = host_->events.now();
  const std::size_t taken = link_.input.data().size() - rest.size();
  link_.input.consume(taken);
  if (shared_->batch.is_full()) {
    partial_since_ = time_point::max();
    return;
  }

  const bool moved_on = session_.last_stream() != last_stream || (taken != 0 && !was_inside_head);
  if (rest.empty() && !session_.is_inside_head()) {
    partial_since_ = time_point::max();
  } else if (moved_on || partial_since_ == time_point::max()) {
    partial_since_ = host_->events.now();
  }
  if (!rest.empty()) link_.input.grow_if_full();
  link_.input.shrink(host_->spares);
}

void http2_connection::write_batch() {
  http2::frame_batch& batch = shared_->batch;
  if (batch.empty()) return;
  session_.note_response_frames(batch.response_frames());
  const write_result written =
      write(batch.pieces(), batch.response_frames() != 0 ? output::response : output::control);
  if (!written.failed) unsent_ = batch.rest(written.size);
  batch.clear();
  note_write(written);
}

void http2_connection::write_unsent() {
  const iovec piece{unsent_.data(), unsent_.size()};
  const write_result written = write({&piece, 1});
  unsent_.erase(0, written.size);
  if (unsent_.empty()) unsent_.shrink_to_fit();
  note_write(written);
}

void http2_connection::note_write(const write_result& written) {
  if (written.failed) return abort(http::abort_reason::client);
  if (!replies_.empty()) last_active_ = host_->events.now();
  output_blocked_ = !unsent_.empty();
  replies_.note_written(!output_blocked_);
}

void http2_connection::await_next() {
  if (output_blocked_) {
    if (failing_) return abort(http::abort_reason::client);
    await_output();
  } else if (!session_.is_accepting() && replies_.empty()) {
    return linger();
  } else {
    if (!replies_.empty()) last_active_ = host_->events.now();
    watch_backlog();
    const time_point due = std::min(input_due(), window_due());
    if (due == time_point::max()) {
      deadline_.clear();  // storage has deadlines of its own
    } else {
      deadline_.set(std::max(due - host_->events.now(), duration::zero()));
    }
  }
  // Bytes read now came after this turn's change notices were taken, so they wait a turn.
  if (unread_input_ && read()) wake();
}

time_point http2_connection::input_due() const {
  if (!session_.is_accepting()) return time_point::max();
  const server_limits& limits = host_->options.limits;
  const time_point due = std::min(stop_at_, later_by(partial_since_, limits.head_timeout));
  if (!replies_.empty()) return due;
  return std::min(due, last_active_ + (is_new() ? limits.head_timeout : limits.idle_timeout));
}

// A client opens no window until it has read what the kernel still holds for it.
void http2_connection::watch_backlog() {
  if (replies_.stalled_since() != time_point::max() && backlog_fell(quiet_backlog)) {
    last_drained_ = host_->events.now();
  }
}

time_point http2_connection::window_due() const {
  return later_by(std::max(replies_.stalled_since(), last_drained_),
                  host_->options.limits.send_timeout);
}

void http2_connection::act_on_time_limits() {
  const time_point now = host_->events.now();
  if (input_due() <= now) {
    const bool was_idle = !is_new() && partial_since_ == time_point::max();
    if (!host_->draining) {
      host_->stats.count(was_idle ? http::limit::idle_timeout : http::limit::head_timeout);
    }
    session_.stop_accepting();
  }
  watch_backlog();
  if (window_due() <= now) replies_.reset_stalled(now - host_->options.limits.send_timeout);
}

void http2_connection::on_deadline() {
  if (!output_blocked_) {
    // A stalled loop runs its timers before it reads, and must not blame the client for that.
    overdue_ = true;
    return catch_up();
  }
  last_active_ = host_->events.now();
  renew_send_timeout();
}

// The GOAWAY tells the client that a request which crossed with it can be sent again.
void http2_connection::make_way() {
  session_.stop_accepting();
  write_batch();
  if (!is_closed()) drop();
}

// A client sends window updates for as long as it reads, so input is likely until it closes.
void http2_connection::linger() {
  const bool was_quiet = host_->events.now() - last_active_ >= drain_patience;
  if (was_quiet && !failing_ && !unread_input_ && socket().backlog() <= quiet_backlog) {
    return drop();
  }
  hand_over(successor::parting);
}

bool http2_connection::cancel(http::abort_reason reason) {
  const bool any = !replies_.empty();
  replies_.drop_all(reason);
  return any;
}

}  // namespace loopserve::transport
