#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/transport/connection.hpp"
#include "server/transport/exchange.hpp"
#include "server/transport/stream.hpp"

namespace loopserve::transport {

/// An HTTP/1 response that outlasts its turn, because it waits for storage or for the client.
class transfer {
 public:
  enum class progress {
    finished,
    needs_storage,  ///< the connection will be woken
    needs_client,   ///< go on when the stream is writable
    aborted,        ///< and reported
  };

  /// For a reply of which nothing is written yet.
  transfer(connection_host& host, const reply_batch::item& asked, time_point received,
           http::reply answer);
  /// For a reply of which the stream took only the first `written` bytes.
  transfer(connection_host& host, reply_batch::item& partial, time_point received,
           std::size_t written);
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;
  ~transfer();

  progress advance(stream& out);
  void abort(http::abort_reason reason);

  /// A client that has ended its input may be waiting for the answer, or may have left. This sends
  /// the byte that any answer starts with, which makes one that has left reset the connection.
  void probe_client(stream& out);

  persistence after() const { return after_; }
  bool linger() const { return linger_; }

 private:
  transfer(connection_host& host, const reply_batch::item& asked, time_point received);

  void begin(http::response answer);
  progress send(stream& out);
  /// Returns what to wait for, unless everything at hand was written.
  std::optional<progress> write_held(stream& out);
  progress end(http::abort_reason reason);
  void set_blocked(bool blocked);

  connection_host* host_;
  http::stored_request request_;
  persistence after_;
  bool linger_;
  bool probed_ = false;
  bool blocked_ = false;

  std::unique_ptr<http::pending_response> pending_;
  std::string head_;  // what is left of it
  http::shared_bytes bytes_;
  std::unique_ptr<http::body_source> source_;
  std::uint64_t body_size_ = 0;

  exchange_times times_;
  http::storage_time head_time_;
  http::outcome outcome_{.status = http::client_left_status};
};

}  // namespace loopserve::transport
