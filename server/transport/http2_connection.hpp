#pragma once

#include <string>

#include "server/transport/connection.hpp"
#include "server/transport/http2_session.hpp"

namespace loopserve::transport {

/// HTTP/2 on a stream. It reads in the poll phase, and acts on frames in the check phase.
///
/// At most one batch is ever held for a connection: until the stream has taken all of it, no frame
/// is acted on and none is made. So a client that does not read cannot make anything pile up.
class http2_connection final : public connection {
 public:
  http2_connection(connection_host& host, http2_workspace& shared, client_link client);

  void serve() override;
  void drain() override { wake(); }
  void make_way() override;

 private:
  void on_deadline() override;
  standing awaits() const override;
  std::size_t memory() const override;
  bool is_new() const override { return session_.last_stream() == 0; }
  bool cancel(http::abort_reason reason) override;

  /// Returns whether it stopped only because the batch was full.
  bool make_frames();
  void take_input();
  void write_batch();
  void write_unsent();
  void note_write(const write_result& written);

  /// When the client must have sent a request, or the rest of one; time_point::max() if never.
  time_point input_due() const;
  void watch_backlog();
  time_point window_due() const;
  void act_on_time_limits();
  void await_next();
  void linger();

  http2_workspace* shared_;
  std::string unsent_;
  http2::reply_set replies_;
  http2::session session_;
  time_point last_active_;  // when it last had a request under way
  time_point last_drained_;
  time_point partial_since_ = time_point::max();  // of a frame or a header block
  time_point stop_at_ = time_point::max();        // for a client that ignores the drain's warning
  bool failing_ = false;  // a GOAWAY for an error is all that is left to write
  bool overdue_ = false;
};

}  // namespace loopserve::transport
