#pragma once

#include <memory>
#include <string>

#include "server/transport/connection.hpp"
#include "server/transport/deadline.hpp"
#include "server/transport/http2_session.hpp"

namespace loopserve::transport {

/// HTTP/2 on a stream. It reads in the poll phase, and acts on frames in the check phase.
///
/// At most one batch is ever held for a connection: until the stream has taken all of it, no frame
/// is acted on and none is made. So a client that does not read cannot make anything pile up.
class http2_connection final : public connection,
                               private readiness_listener,
                               private deadline::listener,
                               private waker {
 public:
  http2_connection(connection_host& host, http2_workspace& shared, client_link client);

  /// Takes the input that no event will announce.
  void catch_up();
  void serve() override;
  void drain() override;
  void abort(http::abort_reason reason) override;
  bool is_closed() const override { return stage_ == stage::closed; }

 private:
  enum class stage : std::uint8_t {
    serving,
    failing,       ///< a GOAWAY for an error is all that is left to write
    end_of_input,  ///< after the last frame
    closed,
  };

  void on_readable() override;
  void on_writable() override;
  void on_deadline() override;
  void wake() override;

  /// Returns whether there is anything new.
  bool read();
  /// Returns whether it stopped only because the batch was full.
  bool make_frames();
  void take_input();
  void write_batch();
  void write_unsent();
  void note_write(const write_result& written);

  /// When the client must have sent a request, or the rest of one; time_point::max() if never.
  time_point input_due() const;
  time_point window_due() const;
  void act_on_time_limits();
  void await_next();
  void linger();
  void discard_input();
  void close();

  connection_host* host_;
  http2_workspace* shared_;
  std::unique_ptr<stream> stream_;
  input_buffer input_;
  std::string unsent_;
  http2::reply_set replies_;
  http2::session session_;
  deadline deadline_;
  time_point received_;
  time_point last_active_;                        // when it last had a request under way
  time_point partial_since_ = time_point::max();  // of a frame or a header block
  time_point stop_at_ = time_point::max();        // for a client that ignores the drain's warning
  std::size_t backlog_ = 0;                       // as it was when its time limit was set
  stage stage_ = stage::serving;
  bool input_ended_ = false;
  bool unread_input_ = false;  // the stream has bytes that no event will announce
  bool output_blocked_ = false;
  bool overdue_ = false;
  bool owes_responses_ = false;  // it ended in good order, so its backlog is worth waiting for
};

}  // namespace loopserve::transport
