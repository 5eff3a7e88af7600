#include "server/transport/connection.hpp"

#include <algorithm>
#include <limits>

namespace loopserve::transport {
namespace {

// As much as the kernel lets a socket hold, unless it is tuned.
constexpr std::size_t most_room = 4 * 1024 * 1024;
constexpr std::size_t least_ample_room = 256 * 1024;
constexpr std::uint32_t most_sent_counted = 1U << 30U;
// The kernel's bookkeeping for one write.
constexpr std::size_t packet_overhead = 1024;

}  // namespace

connection::connection(connection_host& host, client_link client)
    : host_{&host},
      link_{std::move(client)},
      deadline_{host.events, *this},
      received_{host.events.now()} {
  link_.bytes->set_listener(*this);
}

void connection::catch_up() {
  read();
  wake();
}

void connection::wake() {
  if (!closed_) host_->schedule(*this);
}

void connection::on_readable() {
  host_->events.name_handler("http.read");
  if (!closed_ && read()) wake();
}

void connection::on_writable() {
  host_->events.name_handler("http.writable");
  output_blocked_ = false;
  wake();
}

bool connection::read() {
  using then = read_result::then;
  if (input_ended_) return false;
  const std::size_t before = link_.input.data().size();
  const then next = link_.input.fill(socket(), host_->spares);
  if (next == then::failed) {
    abort(http::abort_reason::client);
    return false;
  }
  unread_input_ = next == then::more;
  input_ended_ = next == then::ended;
  if (!unread_input_) socket().await_input();

  const bool grew = link_.input.data().size() != before;
  if (grew && (before == 0 || !scheduled)) received_ = host_->arrival.of(socket());
  if (link_.input.empty()) link_.input.shrink(host_->spares);
  return grew || input_ended_;
}

http::reply connection::ask(const http::request& asked, waker& wake) {
  host_->events.set_subject(asked.target);
  const auto turn_away = [this] {
    return link_.welcome == welcome::no_room
               ? host_->shedder.no_room()
               : http::make_error(400, "this port speaks TLS; use an https:// address");
  };
  http::reply reply =
      link_.welcome == welcome::served ? host_->handler.handle(asked, wake) : turn_away();
  if (auto* ready = std::get_if<http::response>(&reply)) screen(asked, *ready);
  return reply;
}

http::response connection::refuse(const refusal& why) {
  if (why.reached != http::limit::none) host_->stats.count(why.reached);
  return http::make_error(why.status, why.problem);
}

void connection::screen(const http::request& asked, http::response& answer) {
  host_->shedder.screen(asked, answer, socket());
  if (answer.reached != http::limit::none) host_->stats.count(answer.reached);
}

std::size_t connection::room() {
  const client_memory& memory = host_->memory;
  // What is left is shared with those that are moving, and with those that may come.
  const statistics& stats = host_->stats;
  const auto shares = static_cast<std::size_t>(
      4 * (stats.active_transfers.value() - stats.blocked_transfers.value() + 1));
  if (!memory.is_tight()) {
    return std::clamp(memory.left_until_tight() / shares, least_ample_room, most_room);
  }
  // Only a client that has shown that it reads gets memory for which others must make way.
  const std::size_t earned = std::min<std::size_t>(sent_ / 16, memory.left_until_full() / shares);
  const std::size_t spare = memory.left_until_crowded() / std::max<std::size_t>(shares, 64);
  return std::min(socket().room(), std::max({least_room, spare, earned}));
}

std::size_t connection::known_room() const {
  if (!host_->memory.is_tight()) return std::numeric_limits<std::size_t>::max();
  return small_backlog - std::min<std::size_t>(link_.in_kernel, small_backlog);
}

write_result connection::write(std::span<const iovec> pieces, output kind) {
  const write_result written = socket().write(pieces, kind == output::last);
  const bool had_moved_on = moved_on_;
  note_sent(written.size);
  if (kind == output::control) moved_on_ = had_moved_on;
  return written;
}

void connection::note_sent(std::size_t size) {
  if (size == 0) return;
  host_->stats.sent_bytes.add(size);
  const auto added = static_cast<std::uint32_t>(std::min(size, most_room) + packet_overhead);
  link_.in_kernel += added;
  unmeasured_ += added;
  sent_ = std::min(sent_ + added, most_sent_counted);
  moved_on_ = true;
}

void connection::pin(const http::shared_bytes& body) {
  pinned_ += static_cast<std::uint32_t>(body.owner_size);
  host_->memory.pin(body.owner.get(), body.owner_size);
}

void connection::unpin(const http::shared_bytes& body) {
  pinned_ -= static_cast<std::uint32_t>(body.owner_size);
  host_->memory.unpin(body.owner.get());
}

void connection::await_output() {
  output_blocked_ = true;
  socket().await_output();
  backlog_fell();
  deadline_.set(host_->options.limits.send_timeout);
}

void connection::renew_send_timeout() {
  // It may read, though too slowly to have made the socket writable.
  if (backlog_fell()) return deadline_.set(host_->options.limits.send_timeout);
  time_out_reader();
}

bool connection::backlog_fell(std::size_t noise) {
  const auto backlog = static_cast<std::uint32_t>(socket().backlog());
  return backlog + noise < std::exchange(backlog_, backlog);
}

void connection::time_out_reader() {
  host_->stats.count(http::limit::send_timeout);
  abort(http::abort_reason::timeout);
}

bool connection::has_backlog() {
  const auto held = static_cast<std::uint32_t>(socket().kernel_memory());
  if (held < std::exchange(link_.in_kernel, held) && backlogged_) moved_on_ = true;
  unmeasured_ = 0;
  backlogged_ = held > small_backlog;
  return backlogged_;
}

void connection::abort(http::abort_reason reason) {
  if (closed_) return;
  const bool cut = cancel(reason);
  if (!cut && reason == http::abort_reason::client) return close();
  // Left to itself, the kernel would keep the backlog for minutes, where nothing counts it.
  if (cut || (reason != http::abort_reason::shutdown && has_backlog())) socket().abandon();
  drop();
}

void connection::close() {
  if (closed_) return;
  if (link_.in_kernel > small_backlog && has_backlog()) return hand_over(successor::parting);
  drop();
}

void connection::drop() {
  leave();
  link_.input.discard(host_->spares);
  host_->dispose(*this);
}

void connection::hand_over(successor next) {
  leave();
  client_link client = std::move(link_);
  link_.input = {};
  host_->hand_over(*this, std::move(client), next);
}

void connection::leave() {
  closed_ = true;
  deadline_.clear();
}

}  // namespace loopserve::transport
