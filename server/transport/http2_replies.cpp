#include "server/transport/http2_replies.hpp"

#include <algorithm>

namespace loopserve::transport::http2 {
namespace {

constexpr std::size_t most_spare_replies = 256;
// Pieces of large files are asked for a few at a time, so that a client which stops reading is
// noticed before many have come.
constexpr std::size_t pulls_per_turn = 4;
// The streams of a connection share this, so that many paused downloads hold little.
constexpr std::size_t room_for_pieces = 2 * 1024 * 1024;
// Of request bodies, on one connection. A client could be told at once to stop sending, but some
// (curl 7.88) then lose the response.
constexpr std::uint64_t most_discarded = 1024 * 1024;

bool holds_bytes(const reply& one) { return !one.call.held().view.empty(); }

}  // namespace

reply* reply_set::find(std::uint32_t id) const {
  const auto found = std::ranges::lower_bound(open_, id, {}, &reply::id);
  return found != open_.end() && (*found)->id == id ? found->get() : nullptr;
}

std::size_t reply_set::memory() const {
  std::size_t total = (open_.capacity() + framed_.capacity()) * sizeof(reply_list::value_type);
  for (const reply_list* list : {&open_, &framed_}) {
    for (const auto& each : *list) total += sizeof(reply) + each->call.memory();
  }
  return total;
}

void reply_set::start(std::uint32_t id, time_point received, bool client_done) {
  reply_list& spares = shared_->spare_replies;
  if (spares.empty()) spares.push_back(std::make_unique<reply>());
  reply& added = *open_.emplace_back(std::move(spares.back()));
  spares.pop_back();

  const decoded_request& asked = shared_->decoded;
  static_cast<reply_state&>(added) = {.id = id,
                                      .window = initial_window_,
                                      .client_done = client_done,
                                      .malformed = asked.malformed};
  added.carrier = connection_;
  added.call.open(*connection_, asked.request, received);
  http::reply answer = asked.refused.status == 0 ? connection_->ask(added.call.request(), added)
                                                 : connection_->refuse(asked.refused);
  if (http::response* ready = added.call.accept(answer)) send_head(added, *ready);
}

void reply_set::send_head(reply& next, http::response& answer) {
  next.call.complete_head(answer);
  const std::string_view block =
      shared_->encoder.encode(answer, std::exchange(announce_table_, false));
  next.call.take_body(answer);
  const bool is_all = next.call.body_left() == 0;
  shared_->batch.add_head(next.id, block, is_all);
  if (is_all) return finish(next);

  if (next.call.is_streamed() && !std::exchange(backlog_is_short_, true)) {
    connection_->socket().keep_backlog_short();
  }
  next.window_shut = host_->events.now();
  send_data(next);
}

bool reply_set::send_data(reply& next) {
  const http::shared_bytes& body = next.call.held();
  const auto at_hand = static_cast<std::int64_t>(
      std::min({body.view.size(), payload_limit, shared_->batch.limit()}));
  const std::int64_t allowed = std::min({at_hand, next.window, window_});
  if (allowed <= 0) return false;

  const auto size = static_cast<std::size_t>(allowed);
  const bool is_last = size == next.call.body_left();
  shared_->batch.add_data(next.id, body, size, is_last);
  next.call.consume(size);
  next.window -= allowed;
  window_ -= allowed;
  if (next.window == 0) next.window_shut = host_->events.now();
  if (window_ == 0) window_shut_ = host_->events.now();
  if (is_last) finish(next);
  return true;
}

bool reply_set::advance(reply& next) {
  if (std::exchange(next.woken, false)) {
    host_->events.set_subject(next.call.request().target);
    if (next.call.is_pending()) {
      std::optional<http::response> answer = next.call.poll();
      if (answer) send_head(next, *answer);
      return answer.has_value();
    }
    if (next.reading && !pull(next)) return true;
  }
  return send_data(next);
}

bool reply_set::fill_batch() {
  // It ends after a whole round with nothing sent, so the next call begins with whoever was next.
  for (std::size_t idle = 0; idle < open_.size();) {
    if (shared_->batch.is_full()) return true;
    if (turn_ >= open_.size()) turn_ = 0;
    idle = advance(*open_[turn_++]) ? 0 : idle + 1;
  }
  return false;
}

bool reply_set::pull(reply& next) {
  const auto shared_room =
      static_cast<std::int64_t>(std::min(connection_->room(), room_for_pieces));
  const std::int64_t room = std::max<std::int64_t>(
      std::min({next.window, window_, shared_room / std::ssize(open_)}), least_room);
  const http::abort_reason failure =
      next.call.pull(nullptr, static_cast<std::size_t>(room)).failure;
  next.reading = !holds_bytes(next);
  if (failure != http::abort_reason::none) reset(next.id, error_code::internal, failure);
  return failure == http::abort_reason::none;
}

void reply_set::pull_pieces() {
  if (window_ <= 0) return;
  std::size_t pulls = 0;
  for (std::size_t looked = 0; looked < open_.size(); ++looked, ++pull_turn_) {
    reply& next = *open_[pull_turn_ % open_.size()];
    if (!next.call.is_streamed() || next.reading || next.window <= 0 || holds_bytes(next)) continue;
    if (++pulls > pulls_per_turn) return connection_->wake();
    // A source may have its bytes, or fail, at once.
    if (!pull(next) || !next.reading) connection_->wake();
  }
}

void reply_set::settle(bool output_blocked) {
  if (!output_blocked) pull_pieces();
  for (const auto& each : open_) {
    const bool has_head = !each->call.is_pending();
    each->call.rest(has_head && (output_blocked || window_ <= 0 || each->window <= 0));
  }
}

void reply_set::finish(reply& done) {
  framed_.push_back(remove(done));
  if (done.malformed) return reset(done.id, error_code::protocol, http::abort_reason::none);
  if (done.client_done) return;
  last_unfinished_ = std::max(last_unfinished_, done.id);
  if (discarded_ > most_discarded) stop_body(done.id);
}

void reply_set::discard_body(std::uint32_t id, std::size_t size) {
  discarded_ += size;
  if (discarded_ <= most_discarded) {
    shared_->batch.add_number(frame_type::window_update, id, static_cast<std::uint32_t>(size));
  } else if (find(id) == nullptr && id != last_stopped_) {
    stop_body(id);
  }
}

void reply_set::stop_body(std::uint32_t id) {
  last_stopped_ = id;
  host_->stats.count(http::limit::request_body);
  reset(id, error_code::none, http::abort_reason::none);
}

void reply_set::note_written(bool whole) {
  const time_point now = host_->events.read_clock();
  for (const reply_list* list : {&open_, &framed_}) {
    for (const auto& each : *list) {
      exchange& call = each->call;
      if (!call.is_pending() && !call.has_first_byte()) call.note_first_byte(now);
    }
  }
  if (!whole) {
    for (const auto& each : framed_) each->call.rest(true);
    return;
  }
  for (auto& each : framed_) retire(std::move(each), http::abort_reason::none, now);
  framed_.clear();
}

bool reply_set::widen(std::uint32_t increment) {
  window_ += increment;
  return window_ <= largest_value;
}

bool reply_set::widen(reply& one, std::uint32_t increment) {
  one.window += increment;
  return one.window <= largest_value;
}

bool reply_set::set_initial_window(std::uint32_t size) {
  const std::int64_t change = size - std::exchange(initial_window_, size);
  bool fits = size <= largest_value;
  for (const auto& each : open_) {
    if (each->window > 0) each->window_shut = host_->events.now();
    each->window += change;
    fits = fits && each->window <= largest_value;
  }
  return fits;
}

void reply_set::reset(std::uint32_t id, error_code code, http::abort_reason reason) {
  shared_->batch.add_number(frame_type::rst_stream, id, static_cast<std::uint32_t>(code));
  last_unfinished_ = std::max(last_unfinished_, id);
  if (reply* ended = find(id)) drop(*ended, reason);
}

void reply_set::drop(reply& ended, http::abort_reason reason) {
  retire(remove(ended), reason, host_->events.read_clock());
}

void reply_set::drop_open(http::abort_reason reason) {
  while (!open_.empty()) drop(*open_.back(), reason);
}

void reply_set::drop_all(http::abort_reason reason) {
  for (auto& each : framed_) retire(std::move(each), reason, host_->events.read_clock());
  framed_.clear();
  drop_open(reason);
}

std::unique_ptr<reply> reply_set::remove(const reply& closed) {
  const auto place = std::ranges::lower_bound(open_, closed.id, {}, &reply::id);
  if (static_cast<std::size_t>(place - open_.begin()) < turn_) --turn_;
  std::unique_ptr<reply> removed = std::move(*place);
  open_.erase(place);
  return removed;
}

void reply_set::retire(std::unique_ptr<reply> ended, http::abort_reason reason, time_point now) {
  ended->call.end(reason, now);
  reply_list& spares = shared_->spare_replies;
  if (spares.size() < most_spare_replies) spares.push_back(std::move(ended));
}

time_point reply_set::stalled_since(const reply& one) const {
  if (one.call.is_pending()) return time_point::max();
  if (one.window <= 0) return one.window_shut;
  return window_ <= 0 ? std::max(window_shut_, one.window_shut) : time_point::max();
}

time_point reply_set::stalled_since() const {
  time_point earliest = time_point::max();
  for (const auto& each : open_) earliest = std::min(earliest, stalled_since(*each));
  return earliest;
}

void reply_set::reset_stalled(time_point since) {
  for (std::size_t index = open_.size(); index-- != 0;) {
    const reply& each = *open_[index];
    if (stalled_since(each) > since) continue;
    host_->stats.count(http::limit::send_timeout);
    reset(each.id, error_code::cancel, http::abort_reason::timeout);
  }
}

}  // namespace loopserve::transport::http2
