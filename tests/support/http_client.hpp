#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/protocol.hpp"
#include "tests/support/tcp_stream.hpp"

namespace loopserve::testing {

using header_list = std::vector<std::pair<std::string, std::string>>;

struct request {
  std::string method = "GET";
  std::string target = "/";
  header_list headers;
};

struct response {
  int status = 0;
  /// By lower-case name. The values of a repeated header are joined by commas.
  std::map<std::string, std::string> headers;
  std::string body;
  /// False if the transfer ended before the body did.
  bool complete = false;

  void add_header(std::string name, std::string_view value);
  bool has(const std::string& name) const { return headers.contains(name); }
  /// Empty if the header is absent.
  std::string header(const std::string& name) const { return has(name) ? headers.at(name) : ""; }
};

class http2_client;

/// A connection with TLS done, if the protocol has it.
tcp_stream open_wire(std::uint16_t port, protocol spoken, int receive_buffer = 0);

/// One connection to a server. Only `wire()` shows which protocol it speaks, so a test that keeps
/// away from it holds for every transport. A reply that breaks the protocol throws.
class http_client {
 public:
  explicit http_client(std::uint16_t port, protocol spoken = protocol::http1,
                       int receive_buffer = 0);
  /// HTTP/1.1 on a connection that the test has set up.
  explicit http_client(tcp_stream wire);
  http_client(http_client&&) noexcept;
  http_client& operator=(http_client&&) noexcept;
  ~http_client();

  response fetch(const request& wanted);
  response get(const std::string& target, const header_list& headers = {});

  void send(const request& wanted);
  response receive();

  /// `receive` in steps, for a test that acts in the middle of a download.
  response receive_head();
  /// The next piece of the body, valid until the next call. Empty at its end, however that came.
  std::string_view receive_piece();
  void receive_rest(response& reply);
  bool body_complete() const;

  bool answered_within(std::chrono::milliseconds limit);

  tcp_stream& wire();

 private:
  std::string expect_line();

  std::optional<tcp_stream> wire_;  // unless it belongs to http2_
  std::unique_ptr<http2_client> http2_;
  int stream_ = 0;
  std::string piece_;
  bool sent_head_request_ = false;
  std::uint64_t unread_ = 0;
};

/// Escapes every byte but letters, digits and `-._~/`.
std::string percent_encode(std::string_view path);

}  // namespace loopserve::testing
