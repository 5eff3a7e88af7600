#pragma once

#include <cstdint>
#include <memory>

#include "server/transport/connection.hpp"
#include "server/transport/transfer.hpp"

namespace loopserve::transport {

/// HTTP/1.1 and 1.0 on a stream. It reads in the poll phase, and answers in the check phase.
///
/// At most one response is ever held for a connection: when the stream takes only part of a batch,
/// the replies after the cut are discarded and their requests stay in the input.
class http1_connection final : public connection {
 public:
  http1_connection(connection_host& host, client_link client);

  void serve() override;
  void drain() override;
  void make_way() override;

  /// The rest of a serve() that staged its replies, in this order.
  void write_replies(staged_replies& staged);
  void finish_replies(staged_replies& staged);

 private:
  /// What the connection waits for, which decides its time limit.
  enum class stage : std::uint8_t {
    first_request,
    next_request,
    rest_of_head,
    storage,
    client,
  };

  void on_readable() override;
  void on_deadline() override;
  standing awaits() const override;
  std::size_t memory() const override;
  bool is_new() const override { return stage_ == stage::first_request; }
  bool cancel(http::abort_reason reason) override;

  /// Returns whether it has staged replies.
  bool answer_requests();
  void fill_batch(staged_replies& staged);
  http::reply reply_to(const parsed_head& head, reply_batch::item& item);
  /// Returns whether every reply was written and the connection goes on.
  bool report_replies(const staged_replies& staged);
  void follow_replies(staged_replies& staged);
  void end_serving();
  bool head_may_be_complete() const;
  void refuse_slow_head();

  void advance_transfer();
  void await_request();
  void wait_for(stage next);
  void finish(bool linger);

  std::unique_ptr<transfer> transfer_;
  std::uint32_t searched_ = 0;  // input known to hold no whole head
  stage stage_ = stage::first_request;
  bool may_turn_http2_;
};

}  // namespace loopserve::transport
