#include "server/transport/http2_connection.hpp"

#include <algorithm>

namespace loopserve::transport {
namespace {

// Then other connections have their turn.
constexpr int writes_per_turn = 4;
// No more than the last few control frames.
constexpr std::size_t quiet_backlog = 256;

time_point later_by(time_point start, duration limit) {
  return start == time_point::max() ? start : start + limit;
}

}  // namespace

http2_connection::http2_connection(connection_host& host, http2_workspace& shared,
                                   client_link client)
    : host_{&host},
      shared_{&shared},
      stream_{std::move(client.bytes)},
      input_{std::move(client.input)},
      replies_{host, shared, *stream_, *this},
      session_{host, shared, replies_, client.peer},
      deadline_{host.events, *this},
      received_{host.arrival.of(*stream_)},
      last_active_{received_} {
  stream_->set_listener(*this);
}

void http2_connection::catch_up() {
  read();
  wake();
}

void http2_connection::on_readable() {
  host_->events.name_handler("http.read");
  if (stage_ == stage::end_of_input) return discard_input();
  if (stage_ != stage::closed && read()) wake();
}

void http2_connection::on_writable() {
  host_->events.name_handler("http.writable");
  output_blocked_ = false;
  wake();
}

void http2_connection::wake() {
  if (stage_ != stage::closed) host_->schedule(*this);
}

bool http2_connection::read() {
  using then = read_result::then;
  if (input_ended_) return false;
  const std::size_t before = input_.data().size();
  const then next = input_.fill(*stream_, host_->spares);
  if (next == then::failed) {
    abort(http::abort_reason::client);
    return false;
  }
  unread_input_ = next == then::more;
  input_ended_ = next == then::ended;
  if (next == then::wait) stream_->await_input();

  const bool grew = input_.data().size() != before;
  if (grew && (before == 0 || !scheduled)) received_ = host_->arrival.of(*stream_);
  input_.release_if_empty(host_->spares);
  return grew || input_ended_;
}

void http2_connection::serve() {
  if (stage_ == stage::closed) return;
  if (stage_ == stage::end_of_input) return discard_input();

  const bool was_blocked = output_blocked_;
  if (!unsent_.empty() && !output_blocked_) write_unsent();
  bool more = true;
  for (int writes = 0; more && writes < writes_per_turn; ++writes) {
    if (stage_ != stage::serving || output_blocked_) break;
    more = make_frames();
    write_batch();
  }
  if (stage_ == stage::closed) return;
  // With no more window updates to come, the rest could not be sent.
  if (input_ended_ && (output_blocked_ || !more)) return abort(http::abort_reason::client);
  if (was_blocked) return;  // its time limit runs on

  replies_.settle(output_blocked_);
  // A body that failed at once has left its RST_STREAM in the batch, which others will use next.
  write_batch();
  if (stage_ == stage::closed) return;
  if (more && !output_blocked_) wake();
  await_next();
}

bool http2_connection::make_frames() {
  if (host_->draining && stop_at_ == time_point::max()) {
    session_.warn_of_end();
    stop_at_ = host_->events.now() + drain_patience;
  }
  take_input();
  if (stage_ != stage::serving) return false;
  const bool input_left = shared_->batch.is_full();
  if (!input_left && std::exchange(overdue_, false)) act_on_time_limits();
  return replies_.fill_batch() || input_left;
}

void http2_connection::take_input() {
  std::string_view rest = input_.data();
  const std::uint32_t last_stream = session_.last_stream();
  const bool was_inside_head = session_.is_inside_head();
  if (session_.receive(rest, received_)) {
    stage_ = stage::failing;
    replies_.drop_open(http::abort_reason::client);
    return;
  }
  if (session_.last_stream() != last_stream) last_active_ = host_->events.now();
  const std::size_t taken = input_.data().size() - rest.size();
  input_.consume(taken);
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
  if (!rest.empty()) input_.grow_if_full();
  input_.release_if_empty(host_->spares);
}

void http2_connection::write_batch() {
  http2::frame_batch& batch = shared_->batch;
  if (batch.empty()) return;
  const write_result written = stream_->write(batch.pieces(), false);
  if (!written.failed) unsent_ = batch.rest(written.size);
  batch.clear();
  note_write(written);
}

void http2_connection::write_unsent() {
  const iovec piece{unsent_.data(), unsent_.size()};
  const write_result written = stream_->write({&piece, 1}, false);
  unsent_.erase(0, written.size);
  if (unsent_.empty()) unsent_.shrink_to_fit();
  note_write(written);
}

void http2_connection::note_write(const write_result& written) {
  if (written.failed) return abort(http::abort_reason::client);
  host_->stats.sent_bytes.add(written.size);
  if (!replies_.empty()) last_active_ = host_->events.now();
  output_blocked_ = !unsent_.empty();
  replies_.note_written(!output_blocked_);
}

void http2_connection::await_next() {
  if (output_blocked_) {
    stream_->await_output();
    backlog_ = stream_->backlog();
    deadline_.set(stage_ == stage::failing ? linger_time : host_->options.send_timeout);
  } else if (!session_.is_accepting() && replies_.empty()) {
    return linger();
  } else {
    if (!replies_.empty()) last_active_ = host_->events.now();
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
  const server_options& limits = host_->options;
  const time_point due = std::min(stop_at_, later_by(partial_since_, limits.head_timeout));
  if (!replies_.empty()) return due;
  const bool is_new = session_.last_stream() == 0;
  return std::min(due, last_active_ + (is_new ? limits.head_timeout : limits.idle_timeout));
}

time_point http2_connection::window_due() const {
  return later_by(replies_.stalled_since(), host_->options.send_timeout);
}

void http2_connection::act_on_time_limits() {
  const time_point now = host_->events.now();
  if (input_due() <= now) session_.stop_accepting();
  replies_.reset_stalled(now - host_->options.send_timeout);
}

void http2_connection::on_deadline() {
  if (stage_ == stage::serving && !output_blocked_) {
    // A stalled loop runs its timers before it reads, and must not blame the client for that.
    overdue_ = true;
    read();
    return wake();
  }
  const std::size_t backlog = stream_->backlog();
  const time_point now = host_->events.now();
  if (backlog < backlog_) last_active_ = now;  // it reads, though slowly
  // Closing now would have its next window update answered with a reset, and the backlog lost.
  const bool may_pause = owes_responses_ && backlog > quiet_backlog &&
                         now - last_active_ < host_->options.send_timeout;
  if (backlog >= backlog_ && !may_pause) return abort(http::abort_reason::timeout);
  backlog_ = backlog;
  if (backlog == 0 && stage_ == stage::end_of_input) return close();
  deadline_.set(stage_ == stage::serving ? host_->options.send_timeout : linger_time);
}

void http2_connection::drain() {
  if (stage_ == stage::serving) wake();
}

// A client sends window updates for as long as it reads, so input is likely until it closes.
void http2_connection::linger() {
  const bool was_quiet = host_->events.now() - last_active_ >= drain_patience;
  if (was_quiet && stage_ == stage::serving && !unread_input_ &&
      stream_->backlog() <= quiet_backlog) {
    return close();
  }
  owes_responses_ = stage_ == stage::serving;
  stage_ = stage::end_of_input;
  stream_->end_output();
  backlog_ = stream_->backlog();
  deadline_.set(linger_time);
  discard_input();
}

void http2_connection::discard_input() {
  input_.discard(host_->spares);
  read();
  input_.discard(host_->spares);
  if (input_ended_) return close();
  if (unread_input_) wake();
}

void http2_connection::abort(http::abort_reason reason) {
  if (!replies_.empty()) stream_->abandon();
  replies_.drop_all(reason);
  close();
}

void http2_connection::close() {
  if (std::exchange(stage_, stage::closed) == stage::closed) return;
  deadline_.clear();
  input_.discard(host_->spares);
  host_->dispose(*this);
}

}  // namespace loopserve::transport
