#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/transport/connection.hpp"
#include "server/transport/exchange.hpp"
#include "server/transport/refill_pace.hpp"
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
  transfer(connection& out, const reply_batch::item& asked, time_point received,
           http::reply answer);
  /// For a reply of which the stream took only the first `written` bytes.
  transfer(connection& out, reply_batch::item& partial, time_point received, std::size_t written);

  progress advance();
  void abort(http::abort_reason reason);

  /// A client that has ended its input may be waiting for the answer, or may have left. This sends
  /// the byte that any answer starts with, which makes one that has left reset the connection.
  void probe_client();

  std::size_t memory() const { return sizeof *this + head_.capacity() + exchange_.memory(); }
  persistence after() const { return after_; }
  bool linger() const { return linger_; }

 private:
  transfer(connection& out, const reply_batch::item& asked, time_point received);

  void begin(http::response& answer);
  progress send();
  /// Returns what to wait for, unless everything at hand was written.
  std::optional<progress> write_held();
  progress end(http::abort_reason reason);

  connection* out_;
  exchange exchange_;
  refill_pace refills_;
  std::string head_;  // what is left of it
  persistence after_;
  bool linger_;
  bool probed_ = false;
};

}  // namespace loopserve::transport
