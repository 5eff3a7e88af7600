#include "tests/support/tcp_stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "tests/support/files.hpp"
#include "tests/support/wait.hpp"

namespace loopserve::testing {
namespace {

sockaddr loopback_address(std::uint16_t port) {
  return std::bit_cast<sockaddr>(sockaddr_in{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}});
}

descriptor make_socket() {
  return descriptor(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

template <typename Value>
void set_option(const descriptor& socket, int level, int name, const Value& value) {
  checked(::setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

}  // namespace

tcp_stream::tcp_stream(std::uint16_t port, int receive_buffer) : socket_(make_socket()) {
  const timeval limit{.tv_sec = std::chrono::duration_cast<std::chrono::seconds>(patience).count()};
  set_option(socket_, SOL_SOCKET, SO_RCVTIMEO, limit);
  set_option(socket_, SOL_SOCKET, SO_SNDTIMEO, limit);
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  if (receive_buffer != 0) set_option(socket_, SOL_SOCKET, SO_RCVBUF, receive_buffer);

  const sockaddr address = loopback_address(port);
  checked(::connect(socket_.get(), &address, sizeof address), "connect");
}

void tcp_stream::start_tls(const tls_offer& offer) {
  tls_.emplace(offer);
  for (bool done = false; !done;) {
    done = tls_->shake_hands();
    send_raw(tls_->take_output());
    if (!done && !feed_tls()) throw std::runtime_error("the connection ended in the handshake");
  }
}

bool tcp_stream::send(std::string_view bytes) {
  if (!tls_) return send_raw(bytes);
  tls_->encrypt(bytes);
  return send_raw(tls_->take_output());
}

bool tcp_stream::send_raw(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET)) return false;
    bytes.remove_prefix(static_cast<std::size_t>(checked(count, "send")));
  }
  return true;
}

void tcp_stream::reset() {
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  socket_.close();
}

void tcp_stream::shutdown_send() {
  if (tls_) {
    tls_->say_goodbye();
    send_raw(tls_->take_output());
  }
  checked(::shutdown(socket_.get(), SHUT_WR), "shutdown");
}

std::optional<std::string> tcp_stream::read_line() {
  std::string line;
  while (!line.ends_with("\r\n")) {
    if (begin_ == end_ && !fill()) return std::nullopt;
    line += read_some(std::min(buffer_.find('\n', begin_), end_) - begin_ + 1);
  }
  line.resize(line.size() - 2);
  return line;
}

std::string_view tcp_stream::read_some(std::size_t limit) {
  if (begin_ == end_ && !fill()) return {};
  const auto bytes = std::string_view(buffer_).substr(begin_, std::min(limit, end_ - begin_));
  begin_ += bytes.size();
  return bytes;
}

std::string tcp_stream::read_to_end() {
  std::string bytes;
  while (begin_ != end_ || fill()) bytes += read_some(end_ - begin_);
  return bytes;
}

bool tcp_stream::readable_within(std::chrono::milliseconds limit) {
  if (begin_ != end_) return true;
  if (!tls_) return socket_.readable_within(limit);
  // A session ticket makes the socket readable too.
  while (!decrypt() && !tls_->server_said_goodbye()) {
    if (!socket_.readable_within(limit)) return false;
    if (!feed_tls()) break;
  }
  return true;
}

bool tcp_stream::fill() {
  if (!tls_) {
    end_ = receive_raw(make_room());
    return end_ != 0;
  }
  while (!decrypt()) {
    if (tls_->server_said_goodbye() || !feed_tls()) return false;
  }
  return true;
}

// The buffer grows with use: some tests hold a thousand streams, others read gigabytes.
std::span<char> tcp_stream::make_room() {
  if (end_ == buffer_.size()) buffer_.resize(std::clamp(2 * end_, 4 * kib, 256 * kib));
  begin_ = end_ = 0;
  return buffer_;
}

std::size_t tcp_stream::receive_raw(std::span<char> into) {
  const ssize_t count = ::recv(socket_.get(), into.data(), into.size(), 0);
  if (count < 0 && errno == EAGAIN) throw std::runtime_error("the server neither sent nor closed");
  if (count < 0 && errno == ECONNRESET) {
    was_reset_ = true;
    return 0;
  }
  return static_cast<std::size_t>(checked(count, "recv"));
}

bool tcp_stream::feed_tls() {
  std::array<char, 64 * kib> records;
  const std::size_t size = receive_raw(records);
  tls_->feed({records.data(), size});
  return size != 0;
}

bool tcp_stream::decrypt() {
  end_ = tls_->decrypt(make_room());
  return end_ != 0;
}

bool accepts_connections(std::uint16_t port) {
  const sockaddr address = loopback_address(port);
  return ::connect(make_socket().get(), &address, sizeof address) == 0;
}

std::uint16_t unused_port() {
  const descriptor socket = make_socket();
  sockaddr address = loopback_address(0);
  socklen_t size = sizeof address;
  checked(::bind(socket.get(), &address, size), "bind");
  checked(::getsockname(socket.get(), &address, &size), "getsockname");
  return ntohs(std::bit_cast<sockaddr_in>(address).sin_port);
}

}  // namespace loopserve::testing
