#include "server/transport/parting.hpp"

namespace loopserve::transport {
namespace {

// How long input is discarded for, and how often the backlog is then looked at.
constexpr std::chrono::seconds linger_time{2};

}  // namespace

parting::parting(connection_host& host, client_link client)
    : connection{host, std::move(client)},
      left_{socket().backlog()},
      last_progress_{host.events.now()} {
  link_.input.discard(host.spares);
  socket().end_output();
  deadline_.set(linger_time);
}

void parting::serve() {
  link_.input.discard(host_->spares);
  if (unread_input_ && read()) return wake();
  if (!is_closed() && input_ended_ && !has_backlog()) drop();
}

void parting::on_deadline() {
  const time_point now = host_->events.now();
  const std::size_t before = std::exchange(left_, socket().backlog());
  if (left_ <= quiet_backlog || socket().was_reset()) return drop();
  if (left_ < before) last_progress_ = now;
  if (now - last_progress_ < host_->options.limits.send_timeout) return deadline_.set(linger_time);
  time_out_reader();
}

}  // namespace loopserve::transport
