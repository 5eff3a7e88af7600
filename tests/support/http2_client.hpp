#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tests/support/files.hpp"
#include "tests/support/http_client.hpp"

struct nghttp2_session;

namespace loopserve::testing {

struct http2_options {
  /// Chromium's.
  std::uint32_t stream_window = 6 * mib;
  std::uint32_t connection_window = 15 * mib;
  /// If false, only `widen` lets more come.
  bool updates_windows = true;
  std::uint32_t header_table_size = 4096;
};

/// HTTP/2 by nghttp2's session, which holds the server to the protocol: a breach throws.
class http2_client {
 public:
  struct stream {
    response reply;
    bool has_head = false;
    bool closed = false;
    std::optional<std::uint32_t> reset_code;
  };

  explicit http2_client(tcp_stream wire, const http2_options& options = {});
  http2_client(const http2_client&) = delete;
  http2_client& operator=(const http2_client&) = delete;
  ~http2_client() = default;

  /// Returns its stream. Nothing is sent until the next flush, or wait.
  int submit(const request& wanted);
  void flush();
  void cancel(int id);
  /// Stream 0 is the connection.
  void widen(int id, std::size_t increment);

  /// Reads until the condition holds. Returns false if the connection ends first.
  bool read_until(const std::function<bool()>& condition);
  /// Reads until the stream has closed.
  response finish(int id);
  response get(const std::string& target) { return finish(submit({.target = target})); }

  stream& at(int id) { return streams_.at(id); }
  void forget(int id) { streams_.erase(id); }
  /// The last stream that each GOAWAY so far has named.
  const std::vector<int>& goaways() const { return goaways_; }
  tcp_stream& wire() { return wire_; }

 private:
  struct callbacks;

  stream* find(int id);

  tcp_stream wire_;
  std::map<int, stream> streams_;
  std::vector<int> goaways_;
  std::string breach_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace loopserve::testing
