#pragma once

#include <cstdint>
#include <memory>

#include "server/transport/connection.hpp"
#include "server/transport/deadline.hpp"
#include "server/transport/stream.hpp"
#include "server/transport/transfer.hpp"

namespace loopserve::transport {

/// HTTP/1.1 and 1.0 on a stream. It reads in the poll phase, and answers in the check phase.
///
/// At most one response is ever held for a connection: when the stream takes only part of a batch,
/// the replies after the cut are discarded and their requests stay in the input.
class http1_connection final : public connection,
                               private readiness_listener,
                               private deadline::listener,
                               private waker {
 public:
  /// If `refused`, it only tells the client to use TLS.
  http1_connection(connection_host& host, client_link client, bool refused = false);

  /// After a hand-over: takes the input that no event will announce.
  void catch_up();
  void serve() override;
  void drain() override;
  void abort(http::abort_reason reason) override;
  bool is_closed() const override { return stage_ == stage::closed; }

 private:
  /// What the connection waits for, which decides its time limit.
  enum class stage : std::uint8_t {
    first_request,
    next_request,
    rest_of_head,
    storage,
    client,
    end_of_input,  ///< after the last response
    closed,
  };

  /// How a batch of requests ended.
  struct batch_end {
    bool input_left = false;           ///< whole requests may remain
    std::unique_ptr<http::reply> odd;  ///< for the batch's next item, which could not join it
  };

  void on_readable() override;
  void on_writable() override;
  void on_deadline() override;
  void wake() override;

  /// Returns whether there is anything new.
  bool read();
  void discard_input();

  void answer_requests();
  void turn_to_http2();
  batch_end fill_batch();
  http::reply reply_to(const parsed_head& head, reply_batch::item& item);
  /// Returns whether every reply was written and the connection goes on.
  bool write_batch();
  bool head_may_be_complete() const;
  void refuse_slow_head();

  void advance_transfer();
  void await_request();
  void wait_for(stage next);
  void finish(bool linger);
  void close();

  connection_host* host_;
  std::unique_ptr<stream> stream_;
  input_buffer input_;
  std::unique_ptr<transfer> transfer_;
  deadline deadline_;
  time_point received_;
  http::peer_address peer_;
  std::uint32_t searched_ = 0;  // input known to hold no whole head
  std::uint32_t backlog_ = 0;   // as it was when the send timeout last ran out
  stage stage_ = stage::first_request;
  bool refused_;
  bool may_turn_http2_;
  bool input_ended_ = false;
  bool unread_input_ = false;  // the stream has bytes that no event will announce
  bool output_blocked_ = false;
};

}  // namespace loopserve::transport
