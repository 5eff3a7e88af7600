#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "server/transport/http2_replies.hpp"

namespace loopserve::transport::http2 {

/// How often a client may do something that costs work and fetches nothing.
class allowance {
 public:
  explicit allowance(duration regained_after) : period_{regained_after} {}

  /// Returns false if none is left.
  bool spend(time_point now) {
    whole_at_ = std::max(whole_at_, now) + period_;
    return whole_at_ - now <= burst * period_;
  }

  void regain(std::size_t count, time_point now) {
    if (whole_at_ > now) whole_at_ -= static_cast<duration::rep>(count) * period_;
  }

 private:
  static constexpr int burst = 1000;

  duration period_;
  time_point whole_at_;
};

/// The protocol of one HTTP/2 connection: it acts on the client's frames, and puts its own into
/// the workspace's batch. It does no I/O.
class session {
 public:
  session(connection_host& host, http2_workspace& shared, reply_set& replies,
          const http::peer_address& peer)
      : host_{&host}, shared_{&shared}, replies_{&replies}, peer_{peer} {}

  /// Acts on the whole frames at the start of `input` until the batch is full, and removes them.
  /// After a fault it has added a GOAWAY, and must not be called again.
  fault receive(std::string_view& input, time_point received);
  /// Each earns the client a few frames that carry no request.
  void note_response_frames(std::size_t count);

  /// The highest stream that the client has opened; 0 before its first request.
  std::uint32_t last_stream() const { return last_stream_; }
  bool is_inside_head() const { return head_stream_ != 0; }

  std::size_t memory() const { return head_.capacity() + decoder_.memory(); }

  /// Asks the client to open no more streams, yet serves those that are already on their way.
  void warn_of_end();
  /// Tells it which stream is the last. That also happens once it has seen the warning.
  void stop_accepting();
  bool is_warned() const { return phase_ >= phase::warned; }
  bool is_accepting() const { return phase_ != phase::stopped; }

 private:
  enum class phase : std::uint8_t { open, warned, stopped };

  void greet();
  fault take_frames(std::string_view& input);
  fault on_frame(const frame& got, std::size_t wire_size);
  fault on_head_part(const frame& got);
  fault on_head(std::uint32_t id, std::string_view block, bool ends_stream);
  fault on_later_head(std::uint32_t id, bool ends_stream);
  fault on_data(const frame& got, std::size_t wire_size);
  fault on_reset(const frame& got);
  fault on_settings(const frame& got);
  fault apply(setting which, std::uint32_t value);
  fault on_ping(const frame& got);
  fault on_window_update(const frame& got);

  fault reset_for_error(std::uint32_t id, error_code code);
  fault charge_reset();
  fault charge_control();
  bool was_never_opened(std::uint32_t id) const { return id > last_stream_ || id % 2 == 0; }

  connection_host* host_;
  http2_workspace* shared_;
  reply_set* replies_;
  request_decoder decoder_;
  std::string head_;  // the parts so far of a header block that spans frames
  allowance resets_{std::chrono::milliseconds{30}};
  allowance controls_{std::chrono::milliseconds{10}};
  time_point received_;
  http::peer_address peer_;
  std::uint32_t head_stream_ = 0;
  std::uint32_t last_stream_ = 0;
  std::uint32_t last_served_ = 0;
  bool head_ends_stream_ = false;
  bool greeted_ = false;
  bool has_preface_ = false;
  bool has_settings_ = false;
  phase phase_ = phase::open;
};

}  // namespace loopserve::transport::http2
