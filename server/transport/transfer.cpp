#include "server/transport/transfer.hpp"

#include <algorithm>
#include <array>

namespace loopserve::transport {

transfer::transfer(connection& out, const reply_batch::item& asked, time_point received)
    : out_{&out}, after_{asked.after}, linger_{asked.linger} {
  exchange_.open(out, asked.request, received);
}

transfer::transfer(connection& out, const reply_batch::item& asked, time_point received,
                   http::reply answer)
    : transfer{out, asked, received} {
  if (http::response* ready = exchange_.accept(answer)) begin(*ready);
}

transfer::transfer(connection& out, reply_batch::item& partial, time_point received,
                   std::size_t written)
    : transfer{out, partial, received} {
  const std::size_t of_head = std::min(written, partial.head.size());
  head_ = partial.head.substr(of_head);
  http::shared_bytes body = std::move(partial.body);
  if (!body.owner) {
    const auto copy = std::make_shared<const std::string>(body.view);
    body = {copy, *copy};
  }
  exchange_.resume(partial.status, std::move(body), written - of_head);
  if (written != 0) exchange_.note_first_byte(out_->host().events.now());
}

void transfer::begin(http::response& answer) {
  if (out_->host().draining && after_ != persistence::close) {
    after_ = persistence::close;
    linger_ = true;
  }
  exchange_.complete_head(answer);
  head_.resize(head_encoder::size_bound(answer));
  const char* const end = out_->host().encoder.encode(head_.data(), answer, after_);
  head_.resize(static_cast<std::size_t>(end - head_.data()));
  if (probed_) head_.erase(0, head_encoder::first_byte.size());
  exchange_.take_body(answer);
}

transfer::progress transfer::advance() {
  out_->host().events.set_subject(exchange_.request().target);
  if (exchange_.is_pending()) {
    std::optional<http::response> answer = exchange_.poll();
    if (!answer) return progress::needs_storage;
    begin(*answer);
  }
  refills_.resumed(out_->host().events.now());
  const progress next = send();
  if (next == progress::needs_client) {
    out_->socket().drain_to(refills_.full(exchange_.body_sent(), out_->host().events.read_clock()));
  }
  if (next == progress::needs_client || next == progress::needs_storage) {
    exchange_.rest(next == progress::needs_client);
  }
  return next;
}

transfer::progress transfer::send() {
  while (true) {
    if (const auto interrupted = write_held()) return *interrupted;
    if (exchange_.body_left() == 0) return end(http::abort_reason::none);

    const http::body_step step = exchange_.pull(out_->socket().direct(), out_->room());
    if (step.failure != http::abort_reason::none) return end(step.failure);
    if (exchange_.body_left() == 0) continue;
    if (step.socket_full) return progress::needs_client;
    if (exchange_.held().view.empty()) return progress::needs_storage;
  }
}

std::optional<transfer::progress> transfer::write_held() {
  if (head_.empty() && exchange_.held().view.empty()) return std::nullopt;
  const std::size_t room = out_->room();
  if (room == 0) return progress::needs_client;
  const std::string_view body = exchange_.held().view.substr(0, room);

  const std::array pieces{iovec{head_.data(), head_.size()},
                          iovec{const_cast<char*>(body.data()), body.size()}};
  const write_result written = out_->write(std::span{pieces}.first(body.empty() ? 1 : 2));
  if (written.failed) return end(http::abort_reason::client);
  if (!exchange_.has_first_byte()) exchange_.note_first_byte(out_->host().events.read_clock());

  const std::size_t of_head = std::min(written.size, head_.size());
  head_.erase(0, of_head);
  exchange_.consume(written.size - of_head);
  if (!head_.empty() || !exchange_.held().view.empty()) return progress::needs_client;
  return std::nullopt;
}

void transfer::probe_client() {
  if (!exchange_.is_pending() || probed_) return;
  const iovec byte{const_cast<char*>(head_encoder::first_byte.data()),
                   head_encoder::first_byte.size()};
  const std::size_t written = out_->write({&byte, 1}).size;
  probed_ = written != 0;
}

void transfer::abort(http::abort_reason reason) { end(reason); }

transfer::progress transfer::end(http::abort_reason reason) {
  exchange_.end(reason, out_->host().events.read_clock());
  return reason == http::abort_reason::none ? progress::finished : progress::aborted;
}

}  // namespace loopserve::transport
