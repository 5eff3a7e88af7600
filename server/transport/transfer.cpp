#include "server/transport/transfer.hpp"

#include <algorithm>
#include <array>

namespace loopserve::transport {

transfer::transfer(connection_host& host, const reply_batch::item& asked, time_point received)
    : host_{&host},
      request_{asked.request},
      after_{asked.after},
      linger_{asked.linger},
      times_{.received = received} {
  host_->stats.active_transfers.add(1);
}

transfer::transfer(connection_host& host, const reply_batch::item& asked, time_point received,
                   http::reply answer)
    : transfer{host, asked, received} {
  if (auto* ready = std::get_if<http::response>(&answer)) {
    begin(std::move(*ready));
  } else {
    pending_ = std::move(std::get<std::unique_ptr<http::pending_response>>(answer));
  }
}

transfer::transfer(connection_host& host, reply_batch::item& partial, time_point received,
                   std::size_t written)
    : transfer{host, partial, received} {
  const std::size_t of_head = std::min(written, partial.head.size());
  head_ = partial.head.substr(of_head);
  bytes_ = std::move(partial.body);
  body_size_ = bytes_.view.size();
  bytes_.view.remove_prefix(written - of_head);
  if (!bytes_.owner) {
    const auto copy = std::make_shared<const std::string>(bytes_.view);
    bytes_ = {copy, *copy};
  }
  outcome_ = {.status = partial.status, .body_bytes = written - of_head};
  if (written != 0) times_.first_byte = host_->events.now();
}

transfer::~transfer() {
  set_blocked(false);
  host_->stats.active_transfers.add(-1);
}

void transfer::begin(http::response answer) {
  if (host_->draining && after_ != persistence::close) {
    after_ = persistence::close;
    linger_ = true;
  }
  if (host_->options.server_timing) {
    add_server_timing(answer, host_->events.read_clock() - times_.received);
  }
  head_.resize(head_encoder::size_bound(answer));
  const char* const end = host_->encoder.encode(head_.data(), answer, after_);
  head_.resize(static_cast<std::size_t>(end - head_.data()));
  if (probed_) head_.erase(0, head_encoder::first_byte.size());

  outcome_.status = answer.status;
  head_time_ = answer.time;
  if (request_.get().method == http::method::head) return;
  body_size_ = answer.content_length();
  bytes_ = std::move(answer.bytes);
  source_ = std::move(answer.stream);
}

transfer::progress transfer::advance(stream& out) {
  host_->events.set_subject(request_.get().target);
  if (pending_) {
    std::optional<http::response> answer = pending_->poll(request_.get());
    if (!answer) return progress::needs_storage;
    pending_.reset();
    begin(std::move(*answer));
  }
  const progress next = send(out);
  set_blocked(next == progress::needs_client);
  return next;
}

transfer::progress transfer::send(stream& out) {
  while (true) {
    if (const auto interrupted = write_held(out)) return *interrupted;
    if (outcome_.body_bytes == body_size_) return end(http::abort_reason::none);

    http::body_step step = source_->pull(out.direct());
    outcome_.body_bytes += step.sent;
    host_->stats.sent_bytes.add(step.sent);
    if (step.failure != http::abort_reason::none) return end(step.failure);
    if (step.socket_full) return progress::needs_client;
    if (step.bytes.view.empty()) return progress::needs_storage;
    bytes_ = std::move(step.bytes);
  }
}

std::optional<transfer::progress> transfer::write_held(stream& out) {
  if (head_.empty() && bytes_.view.empty()) return std::nullopt;

  const std::array pieces{iovec{head_.data(), head_.size()},
                          iovec{const_cast<char*>(bytes_.view.data()), bytes_.view.size()}};
  const bool head_alone = bytes_.view.empty() && body_size_ != 0;
  const write_result written = out.write(pieces, head_alone);
  if (written.failed) return end(http::abort_reason::client);
  if (times_.first_byte == time_point{}) times_.first_byte = host_->events.read_clock();

  const std::size_t of_head = std::min(written.size, head_.size());
  head_.erase(0, of_head);
  bytes_.view.remove_prefix(written.size - of_head);
  outcome_.body_bytes += written.size - of_head;
  host_->stats.sent_bytes.add(written.size);
  if (!head_.empty() || !bytes_.view.empty()) return progress::needs_client;
  bytes_ = {};
  return std::nullopt;
}

void transfer::probe_client(stream& out) {
  if (!pending_ || probed_) return;
  const iovec byte{const_cast<char*>(head_encoder::first_byte.data()),
                   head_encoder::first_byte.size()};
  const std::size_t written = out.write({&byte, 1}, false).size;
  host_->stats.sent_bytes.add(written);
  probed_ = written != 0;
}

void transfer::abort(http::abort_reason reason) { end(reason); }

transfer::progress transfer::end(http::abort_reason reason) {
  times_.ended = host_->events.read_clock();
  if (times_.first_byte == time_point{}) times_.first_byte = times_.ended;
  if (pending_) head_time_ = pending_->time();
  outcome_.aborted = reason;
  split_time(outcome_, times_, head_time_, source_ ? source_->time() : http::storage_time{});
  host_->report(request_.get(), outcome_);
  return reason == http::abort_reason::none ? progress::finished : progress::aborted;
}

void transfer::set_blocked(bool blocked) {
  if (std::exchange(blocked_, blocked) != blocked) {
    host_->stats.blocked_transfers.add(blocked ? 1 : -1);
  }
}

}  // namespace loopserve::transport
