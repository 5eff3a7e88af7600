#include "server/transport/exchange.hpp"

namespace loopserve::transport {

void exchange::open(connection& carrier, const http::request& asked, time_point received) {
  carrier_ = &carrier;
  request_.assign(asked);
  body_size_ = 0;
  times_ = {.received = received};
  head_time_ = {};
  outcome_ = {.status = http::client_left_status};
  host().stats.active_transfers.add(1);
}

http::response* exchange::accept(http::reply& answer) {
  if (auto* ready = std::get_if<http::response>(&answer)) return ready;
  pending_ = std::move(std::get<std::unique_ptr<http::pending_response>>(answer));
  return nullptr;
}

std::optional<http::response> exchange::poll() {
  std::optional<http::response> answer = pending_->poll(request());
  if (!answer) return answer;
  pending_.reset();
  carrier_->screen(request(), *answer);
  return answer;
}

void exchange::complete_head(http::response& answer) {
  if (host().options.server_timing) {
    add_server_timing(answer, host().events.read_clock() - times_.received);
  }
  outcome_.status = answer.status;
  head_time_ = answer.time;
}

void exchange::take_body(http::response& answer) {
  if (request().method == http::method::head) return;
  body_size_ = answer.content_length();
  hold(std::move(answer.bytes));
  source_ = std::move(answer.stream);
}

void exchange::resume(unsigned status, http::shared_bytes body, std::size_t sent) {
  outcome_.status = status;
  body_size_ = body.view.size();
  hold(std::move(body));
  consume(sent);
}

void exchange::consume(std::size_t size) {
  outcome_.body_bytes += size;
  held_.view.remove_prefix(size);
  if (held_.view.empty()) hold({});
}

http::body_step exchange::pull(const http::direct_socket& socket, std::size_t room) {
  http::body_step step = source_->pull(socket, room);
  outcome_.body_bytes += step.sent;
  carrier_->note_sent(step.sent);
  hold(std::move(step.bytes));
  return step;
}

void exchange::hold(http::shared_bytes bytes) {
  if (std::exchange(pinned_, false)) carrier_->unpin(held_);
  held_ = std::move(bytes);
  held_.owner_size = std::max(held_.owner_size, held_.view.size());
}

void exchange::rest(bool blocked) {
  set_blocked(blocked);
  if (held_.owner && !std::exchange(pinned_, true)) carrier_->pin(held_);
}

std::size_t exchange::memory() const {
  // A wait for storage: its state, its timers and its job.
  constexpr std::size_t pending_size = 2048;
  return request_.memory() + (pending_ ? pending_size + pending_->memory() : 0) +
         (source_ ? source_->memory() : 0);
}

void exchange::set_blocked(bool blocked) {
  if (std::exchange(blocked_, blocked) != blocked) {
    host().stats.blocked_transfers.add(blocked ? 1 : -1);
  }
}

void exchange::end(http::abort_reason reason, time_point now) {
  times_.ended = now;
  if (!has_first_byte()) times_.first_byte = now;
  if (pending_) head_time_ = pending_->time();
  outcome_.aborted = reason;
  split_time(outcome_, times_, head_time_, source_ ? source_->time() : http::storage_time{});
  host().report(request(), outcome_);
  release();
}

void exchange::release() {
  if (carrier_ == nullptr) return;
  pending_.reset();
  source_.reset();
  hold({});
  set_blocked(false);
  std::exchange(carrier_, nullptr)->host().stats.active_transfers.add(-1);
}

}  // namespace loopserve::transport
