#pragma once

#include <memory>
#include <optional>

#include <loopserve/time.hpp>

#include "server/http/exchange.hpp"
#include "server/transport/connection.hpp"

namespace loopserve::transport {

/// The moments of one request.
struct exchange_times {
  time_point received;
  time_point first_byte;
  time_point ended;
};

/// Splits a request's time between the pool, the disk, the loop and the client.
inline void split_time(http::outcome& result, const exchange_times& at,
                       const http::storage_time& for_head, const http::storage_time& for_body) {
  result.total = at.ended - at.received;
  result.first_byte = at.first_byte - at.received;
  result.storage = {for_head.pool_wait + for_body.pool_wait, for_head.disk + for_body.disk};
  result.loop_wait = std::max(result.first_byte - for_head.total(), duration::zero());
  result.sending = std::max(at.ended - at.first_byte - for_body.total(), duration::zero());
}

/// One request from when it is handed to the handler until it is reported, in any protocol.
class exchange {
 public:
  exchange() = default;
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() { release(); }

  /// Copies the request. It can be called again after end(), and then reuses its memory.
  void open(connection& carrier, const http::request& asked, time_point received);
  const http::request& request() const { return request_.get(); }

  /// Returns the response within `answer`, or else keeps what is pending and returns null.
  http::response* accept(http::reply& answer);
  bool is_pending() const { return pending_ != nullptr; }
  std::optional<http::response> poll();
  /// Call it before the head is encoded, and take_body() after.
  void complete_head(http::response& answer);
  void take_body(http::response& answer);
  /// For a response that was begun elsewhere, of whose `body` the first `sent` bytes are out.
  void resume(unsigned status, http::shared_bytes body, std::size_t sent);

  /// Body bytes at hand.
  const http::shared_bytes& held() const { return held_; }
  void consume(std::size_t size);
  std::uint64_t body_sent() const { return outcome_.body_bytes; }
  std::uint64_t body_left() const { return body_size_ - outcome_.body_bytes; }
  bool is_streamed() const { return source_ != nullptr; }
  /// Call it once held() is empty. The bytes that it yields become held().
  http::body_step pull(const http::direct_socket& socket, std::size_t room);

  bool has_first_byte() const { return times_.first_byte != time_point{}; }
  void note_first_byte(time_point now) { times_.first_byte = now; }
  /// Call it when it outlasts a turn. `blocked`: it waits for the client to take what was sent.
  void rest(bool blocked);
  /// What it holds besides held(), which rest() counts.
  std::size_t memory() const;
  /// Reports it, and cancels whatever it still waits for.
  void end(http::abort_reason reason, time_point now);

 private:
  void set_blocked(bool blocked);
  void hold(http::shared_bytes bytes);
  void release();
  connection_host& host() const { return carrier_->host(); }

  connection* carrier_ = nullptr;  // null unless open
  http::stored_request request_;
  std::unique_ptr<http::pending_response> pending_;
  http::shared_bytes held_;
  std::unique_ptr<http::body_source> source_;
  std::uint64_t body_size_ = 0;
  exchange_times times_;
  http::storage_time head_time_;
  http::outcome outcome_;
  bool blocked_ = false;
  bool pinned_ = false;
};

}  // namespace loopserve::transport
