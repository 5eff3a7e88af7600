#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct ssl_st;
struct ssl_session_st;

namespace loopserve::testing {

using tls_session = std::shared_ptr<ssl_session_st>;

struct tls_offer {
  std::vector<std::string> protocols;
  /// As on the wire, such as 0x0303 for TLS 1.2. Zero offers them all.
  int version = 0;
  /// For TLS 1.2, in OpenSSL's notation.
  std::string ciphers = "ALL:@SECLEVEL=0";
  tls_session resume;
};

/// The client's side of TLS, with no I/O. It trusts any certificate.
class tls_client {
 public:
  explicit tls_client(const tls_offer& offer);

  /// Returns whether the handshake is over. Throws if it failed.
  bool shake_hands();
  void feed(std::string_view from_server);
  /// What should be sent by now.
  std::string take_output();

  void encrypt(std::string_view bytes);
  /// Zero if it needs more input, or the server has said goodbye. Throws on a bad record.
  std::size_t decrypt(std::span<char> into);
  void say_goodbye();
  void update_keys();

  bool server_said_goodbye() const;
  std::string version() const;
  std::string chosen_protocol() const;
  /// The common name in the server's certificate.
  std::string server_name() const;
  int chain_length() const;
  bool resumed() const;
  /// In TLS 1.3 it is of use only once something has been read.
  tls_session session() const;

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace loopserve::testing
