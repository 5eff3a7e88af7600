#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "server/transport/connection.hpp"
#include "server/transport/exchange.hpp"
#include "server/transport/http2_batch.hpp"
#include "server/transport/http2_decoder.hpp"
#include "server/transport/http2_encoder.hpp"

namespace loopserve::transport {
namespace http2 {

/// What is kept for one stream.
struct reply_state {
  std::uint32_t id = 0;
  std::int64_t window = 0;
  time_point window_shut;    ///< when the window last ran out, or else the head was sent
  bool client_done = false;  ///< it has ended its side of the stream
  bool malformed = false;
  bool reading = false;  ///< a piece of the body has been asked for
  bool woken = false;
};

/// One stream's request, and its response so far.
struct reply final : reply_state, waker {
  void wake() override {
    woken = true;
    carrier->wake();
  }

  waker* carrier = nullptr;
  exchange call;
};

}  // namespace http2

/// What the HTTP/2 connections of one server use in turn.
struct http2_workspace {
  http2::frame_batch batch;
  http2::response_encoder encoder;
  http2::decoded_request decoded;
  /// Reused, so that a cache hit needs no memory of its own.
  std::vector<std::unique_ptr<http2::reply>> spare_replies;
};

namespace http2 {

/// The open streams of one connection. It puts their responses into the batch as the windows
/// allow, one frame of each in turn.
class reply_set {
 public:
  reply_set(connection& carrier, http2_workspace& shared)
      : host_{&carrier.host()}, shared_{&shared}, connection_{&carrier} {}

  std::size_t open_count() const { return open_.size(); }
  std::size_t memory() const;
  /// Whether every response has been written.
  bool empty() const { return open_.empty() && framed_.empty(); }
  /// Null unless that stream is open.
  reply* find(std::uint32_t id) const;
  /// The highest stream that this side closed before its client did, so that frames may yet come.
  std::uint32_t last_unfinished() const { return last_unfinished_; }

  /// Answers the workspace's decoded request as far as one frame of body.
  void start(std::uint32_t id, time_point received, bool client_done);
  /// Adds frames until none can be sent, or the batch is full. Returns true in the second case.
  bool fill_batch();
  /// Call it after each write. `whole` says that nothing which was framed is left unwritten.
  void note_written(bool whole);
  /// Call it once a turn, after the writes. Asks storage for the next pieces of bodies.
  void settle(bool output_blocked);

  /// These return false if a window would overflow.
  bool widen(std::uint32_t increment);
  static bool widen(reply& one, std::uint32_t increment);
  bool set_initial_window(std::uint32_t size);
  void announce_table() { announce_table_ = true; }

  /// For part of a request's body, of which more is to come.
  void discard_body(std::uint32_t id, std::size_t size);

  /// Sends RST_STREAM, and ends the stream if it is open.
  void reset(std::uint32_t id, error_code code, http::abort_reason reason);
  /// Ends a stream, and sends nothing.
  void drop(reply& ended, http::abort_reason reason);
  void drop_open(http::abort_reason reason);
  /// Those that are framed but not written too.
  void drop_all(http::abort_reason reason);

  /// Since when a stream has been waiting for a window; time_point::max() if none is.
  time_point stalled_since() const;
  void reset_stalled(time_point since);

 private:
  using reply_list = std::vector<std::unique_ptr<reply>>;

  /// These two return whether the stream moved on, which may have closed it.
  bool advance(reply& next);
  bool send_data(reply& next);
  void send_head(reply& next, http::response& answer);
  /// Returns false if that ended the stream.
  bool pull(reply& next);
  void pull_pieces();
  void finish(reply& done);
  void stop_body(std::uint32_t id);
  std::unique_ptr<reply> remove(const reply& closed);
  void retire(std::unique_ptr<reply> ended, http::abort_reason reason, time_point now);
  time_point stalled_since(const reply& one) const;

  connection_host* host_;
  http2_workspace* shared_;
  connection* connection_;
  reply_list open_;       // in the order of their numbers
  reply_list framed_;     // whose last frame is not written yet
  std::size_t turn_ = 0;  // where in open_ the next frame comes from
  std::size_t pull_turn_ = 0;
  std::int64_t window_ = default_window;
  std::int64_t initial_window_ = default_window;
  time_point window_shut_;
  std::uint64_t discarded_ = 0;
  std::uint32_t last_unfinished_ = 0;
  std::uint32_t last_stopped_ = 0;
  bool announce_table_ = false;
  bool backlog_is_short_ = false;
};

}  // namespace http2
}  // namespace loopserve::transport
