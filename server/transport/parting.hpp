#pragma once

#include "server/transport/connection.hpp"

namespace loopserve::transport {

/// A connection after its last response, until the client has it.
///
/// Closing with input unread makes the kernel reset the connection, which can destroy that
/// response; and closing with output unsent leaves memory that nothing counts.
class parting final : public connection {
 public:
  parting(connection_host& host, client_link client);

  void serve() override;
  void drain() override {}

 private:
  void on_deadline() override;
  standing awaits() const override { return standing::idle; }
  std::size_t memory() const override { return sizeof *this; }
  bool cancel(http::abort_reason reason) override { return reason == http::abort_reason::client; }

  std::size_t left_;  // the backlog, when it was last looked at
  time_point last_progress_;
};

}  // namespace loopserve::transport
