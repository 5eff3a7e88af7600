#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tests/support/posix.hpp"
#include "tests/support/tls_client.hpp"

namespace loopserve::testing {

/// A blocking connection to a loopback port. A call that waits beyond `patience` throws.
class tcp_stream {
 public:
  /// A small `receive_buffer` keeps the server from running far ahead of a reader that pauses.
  explicit tcp_stream(std::uint16_t port, int receive_buffer = 0);

  /// Makes the handshake, after which every call goes through TLS. Throws if it is refused.
  void start_tls(const tls_offer& offer);
  bool is_secure() const { return tls_.has_value(); }
  tls_client& tls() { return tls_.value(); }

  /// Returns false if the peer has gone.
  bool send(std::string_view bytes);
  void shutdown_send();
  /// Ends the connection with an RST.
  void reset();

  /// The next line without its CRLF; empty if the connection ends first.
  std::optional<std::string> read_line();
  /// Up to `limit` bytes, valid until the next read; none once the connection has ended.
  std::string_view read_some(std::size_t limit);
  std::string read_to_end();

  /// Whether bytes, or the end of the connection, arrive in that time.
  bool readable_within(std::chrono::milliseconds limit);
  bool was_reset() const { return was_reset_; }

 private:
  bool fill();
  std::span<char> make_room();
  bool send_raw(std::string_view bytes);
  std::size_t receive_raw(std::span<char> into);
  /// These return false if the connection has ended, or if nothing was ready to decrypt.
  bool feed_tls();
  bool decrypt();

  descriptor socket_;
  std::optional<tls_client> tls_;
  std::string buffer_;
  std::string_view::size_type begin_ = 0;
  std::string_view::size_type end_ = 0;
  bool was_reset_ = false;
};

bool accepts_connections(std::uint16_t port);

/// A loopback port that was free a moment ago, for programs that cannot report their choice.
std::uint16_t unused_port();

}  // namespace loopserve::testing
