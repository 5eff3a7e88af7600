#include "server/transport/listener.hpp"

#include <netinet/tcp.h>

#include <cstring>

#include <boost/asio/ip/tcp.hpp>
#include <fmt/format.h>

#include "server/base/errors.hpp"
#include "server/transport/stream.hpp"

namespace loopserve::transport {
namespace {

namespace ip = boost::asio::ip;

constexpr int accepts_per_turn = 64;
constexpr std::chrono::milliseconds pause_when_refused{50};
// So many connections that end within this time.
constexpr std::size_t churn = 200;
constexpr std::chrono::milliseconds churn_period{100};

std::string endpoint_text(const ip::tcp::endpoint& where) {
  const std::string host = where.address().to_string();
  return fmt::format("{}:{}", where.address().is_v6() ? '[' + host + ']' : host, where.port());
}

http::peer_address peer_of(const ip::address& address) {
  return {(address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6())
              .to_bytes()};
}

std::string mend_for_listen(int error, std::string_view setting) {
  switch (error) {
    case EADDRINUSE:
      return fmt::format("stop what listens there, or choose another port with {}", setting);
    case EACCES:
      return fmt::format("choose a port from 1024 up with {}", setting);
    default:
      return fmt::format("choose an address of this machine with {}", setting);
  }
}

void set_flag(const unique_fd& socket, int level, int option, int value = 1) {
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

}  // namespace

listening_socket listen_on(const listen_options& where) {
  ip::tcp::endpoint local{ip::make_address(where.address), where.port};
  unique_fd socket{
      ::socket(local.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (socket) {
    set_flag(socket, SOL_SOCKET, SO_REUSEADDR);
    if (where.reuse_port) set_flag(socket, SOL_SOCKET, SO_REUSEPORT);
    if (local.address().is_v6()) set_flag(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    // Accepted sockets inherit these.
    set_flag(socket, IPPROTO_TCP, TCP_NODELAY);
    set_flag(socket, SOL_SOCKET, SO_RCVBUF, receive_buffer / 2);  // which the kernel doubles
  }
  auto size = static_cast<socklen_t>(local.size());
  if (!socket || ::bind(socket.get(), local.data(), size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), local.data(), &size) != 0) {
    const int error = errno;
    throw startup_error{fmt::format("cannot listen on {}: {}; {}", endpoint_text(local),
                                    describe_errno(error), mend_for_listen(error, where.setting))};
  }
  return {std::move(socket), endpoint_text(local), local.address().is_loopback()};
}

listener::listener(loop& owner, unique_fd socket, log::daemon_log& log, statistics& stats,
                   accept_function accepted)
    : loop_{&owner},
      log_{&log},
      stats_{&stats},
      accepted_{std::move(accepted)},
      socket_{std::move(socket)},
      readiness_{owner, socket_.get(), *this} {
  readiness_.await_input();
}

listener::~listener() { resume_.cancel(); }

void listener::accept_backlog() { accept_up_to(SOMAXCONN); }

void listener::note_ended(std::size_t connections) {
  if (loop_->now() - counted_since_ > churn_period) {
    counted_since_ = loop_->now();
    ended_ = 0;
  }
  ended_ += connections;
  if (ended_ < churn) return;
  // For a second, after which a silent one is handed over all the same.
  if (!std::exchange(deferring_, true)) set_flag(socket_, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
  calm_.set(2 * churn_period);
}

bool listener::stop_deferring() {
  if (deferring_) set_flag(socket_, IPPROTO_TCP, TCP_DEFER_ACCEPT, 0);
  return std::exchange(deferring_, false);
}

void listener::on_readable() {
  loop_->name_handler("http.accept");
  switch (accept_up_to(accepts_per_turn)) {
    case progress::drained:
      readiness_.await_input();
      break;
    case progress::more:
      resume_ = loop_->set_immediate([this] { on_readable(); });
      break;
    case progress::refused:
      resume_ = loop_->set_timeout(pause_when_refused, [this] { on_readable(); });
      break;
  }
}

listener::progress listener::accept_up_to(int limit) {
  for (int taken = 0; taken < limit; ++taken) {
    ip::tcp::endpoint peer;
    auto size = static_cast<socklen_t>(peer.capacity());
    unique_fd socket{::accept4(socket_.get(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    const int error = socket ? 0 : errno;
    if (error == EAGAIN) return progress::drained;
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
      stats_->count(http::limit::descriptors);
      if (complaints_.allows(loop_->now())) {
        log_->warn(fmt::format("cannot accept connections: {}; raise the limit (ulimit -n)",
                               describe_errno(error)));
      }
      return progress::refused;
    }
    // Any other error belongs to one connection, which is gone.
    if (socket) accepted_(std::move(socket), peer_of(peer.address()));
  }
  return progress::more;
}

}  // namespace loopserve::transport
