#include "server/transport/http2_session.hpp"

namespace loopserve::transport::http2 {
namespace {

// Above the limit on a head, so that one which is merely too large still gets its 431.
constexpr std::size_t encoded_head_limit = 2 * head_limit;
constexpr std::size_t most_settings = 32;
// A smaller update makes a frame of almost nothing, and counts as a control frame.
constexpr std::uint32_t useful_increment = 256;
constexpr std::size_t controls_per_frame_sent = 2;
constexpr std::string_view drain_ping = "draining";

constexpr fault stream_not_opened{error_code::protocol, "a frame is on a stream not yet opened"};
constexpr fault window_overflow{error_code::flow_control, "a window would pass 2^31 - 1"};

}  // namespace

void session::greet() {
  if (std::exchange(greeted_, true)) return;
  std::string payload;
  for (const auto& [which, value] : {std::pair{setting::max_concurrent_streams, most_streams},
                                     {setting::max_header_list_size, head_limit}}) {
    payload += {'\0', static_cast<char>(which)};
    payload.append(number_bytes(static_cast<std::uint32_t>(value)).data(), 4);
  }
  shared_->batch.add({frame_type::settings, 0, 0, payload});
}

fault session::receive(std::string_view& input, time_point received) {
  greet();
  received_ = received;
  const fault error = take_frames(input);
  if (error) {
    const bool is_flood = error.code == error_code::enhance_your_calm;
    (is_flood ? host_->stats.http2_floods : host_->stats.http2_protocol_errors).add();
    shared_->batch.add_goaway(last_served_, error);
    phase_ = phase::stopped;
  }
  return error;
}

fault session::take_frames(std::string_view& input) {
  if (!has_preface_) {
    if (!preface.starts_with(input.substr(0, preface.size()))) {
      return {error_code::protocol, "the connection preface is wrong"};
    }
    if (input.size() < preface.size()) return {};
    input.remove_prefix(preface.size());
    has_preface_ = true;
  }
  while (!shared_->batch.is_full()) {
    const parsed_frame next = parse_frame(input);
    if (next.error || next.size == 0) return next.error;
    input.remove_prefix(next.size);
    if (const fault error = on_frame(next.found, next.size - frame_header_size)) return error;
  }
  return {};
}

fault session::on_frame(const frame& got, std::size_t wire_size) {
  if (!has_settings_ && (got.type != frame_type::settings || got.has(flag::ack))) {
    return {error_code::protocol, "the first frame must be SETTINGS"};
  }
  if (is_inside_head() != (got.type == frame_type::continuation) ||
      (is_inside_head() && got.stream != head_stream_)) {
    return {error_code::protocol, "a header block is interrupted, or was never begun"};
  }
  // clang-format off
  switch (got.type) {
    case frame_type::headers:
    case frame_type::continuation: return on_head_part(got);
    case frame_type::data: return on_data(got, wire_size);
    case frame_type::rst_stream: return on_reset(got);
    case frame_type::settings: return on_settings(got);
    case frame_type::ping: return on_ping(got);
    case frame_type::window_update: return on_window_update(got);
    // PRIORITY and extensions are advice. After its GOAWAY a client just opens no more streams.
    default: return charge_control();
  }
  // clang-format on
}

fault session::on_head_part(const frame& got) {
  if (got.type == frame_type::headers) {
    head_ends_stream_ = got.has(flag::end_stream);
    if (got.has(flag::end_headers)) return on_head(got.stream, got.payload, head_ends_stream_);
    head_stream_ = got.stream;
  }
  if (head_.size() + got.payload.size() > encoded_head_limit) {
    return {error_code::enhance_your_calm, "a header block is larger than 64 KiB"};
  }
  head_.append(got.payload);
  if (!got.has(flag::end_headers)) return charge_control();
  head_stream_ = 0;
  std::string whole;
  whole.swap(head_);
  return on_head(got.stream, whole, head_ends_stream_);
}

fault session::on_head(std::uint32_t id, std::string_view block, bool ends_stream) {
  if (!decoder_.decode(block, shared_->decoded)) {
    return {error_code::compression, "a header block cannot be decoded"};
  }
  if (id <= last_stream_) return on_later_head(id, ends_stream);
  last_stream_ = id;
  if (!is_accepting() || replies_->open_count() >= most_streams) {
    if (is_accepting()) host_->stats.count(http::limit::streams);
    return reset_for_error(id, error_code::refused_stream);
  }
  last_served_ = id;
  shared_->decoded.request.peer = peer_;
  replies_->start(id, received_, ends_stream);
  return shared_->decoded.malformed ? charge_reset() : fault{};
}

/// Trailers, which like the body before them are ignored.
fault session::on_later_head(std::uint32_t id, bool ends_stream) {
  reply* const open = replies_->find(id);
  if (open == nullptr) {
    if (id <= replies_->last_unfinished()) return charge_control();
    return {error_code::protocol, "a stream's number is not higher than the last"};
  }
  if (open->client_done) return reset_for_error(id, error_code::stream_closed);
  if (!ends_stream) return reset_for_error(id, error_code::protocol);
  open->client_done = true;
  return {};
}

fault session::on_data(const frame& got, std::size_t wire_size) {
  if (was_never_opened(got.stream)) return stream_not_opened;
  if (wire_size != 0) {
    shared_->batch.add_number(frame_type::window_update, 0, static_cast<std::uint32_t>(wire_size));
  }
  reply* const open = replies_->find(got.stream);
  if (open != nullptr ? open->client_done : got.stream > replies_->last_unfinished()) {
    return reset_for_error(got.stream, error_code::stream_closed);
  }
  if (open != nullptr) open->client_done = got.has(flag::end_stream);
  if (wire_size != 0 && !got.has(flag::end_stream)) replies_->discard_body(got.stream, wire_size);
  return charge_control();
}

fault session::on_reset(const frame& got) {
  if (was_never_opened(got.stream)) return stream_not_opened;
  reply* open = replies_->find(got.stream);
  if (open == nullptr) return charge_control();  // it crossed with the end of the response
  replies_->drop(*open, http::abort_reason::client);
  return charge_reset();
}

fault session::on_settings(const frame& got) {
  if (got.has(flag::ack)) return charge_control();
  if (got.payload.size() > most_settings * setting_size) {
    return {error_code::enhance_your_calm, "too many settings"};
  }
  has_settings_ = true;
  for (std::string_view rest = got.payload; !rest.empty(); rest.remove_prefix(setting_size)) {
    const auto which = static_cast<setting>(read_number(rest.substr(0, 2)));
    if (const fault error = apply(which, read_number(rest.substr(2, 4)))) return error;
  }
  shared_->batch.add({frame_type::settings, flag::ack});
  return charge_control();
}

fault session::apply(setting which, std::uint32_t value) {
  constexpr fault out_of_range{error_code::protocol, "a setting is out of range"};
  switch (which) {
    case setting::header_table_size:
      replies_->announce_table();
      return {};
    case setting::enable_push:
      return value <= 1 ? fault{} : out_of_range;
    case setting::initial_window_size:
      return replies_->set_initial_window(value) ? fault{} : window_overflow;
    case setting::max_frame_size:
      return value >= payload_limit && value < 1U << 24U ? fault{} : out_of_range;
    default:
      return {};
  }
}

fault session::on_ping(const frame& got) {
  if (!got.has(flag::ack)) {
    shared_->batch.add({frame_type::ping, flag::ack, 0, got.payload});
  } else if (is_warned() && got.payload == drain_ping) {
    stop_accepting();
  }
  return charge_control();
}

fault session::on_window_update(const frame& got) {
  const std::uint32_t increment = read_number(got.payload) & largest_value;
  if (got.stream == 0) {
    if (increment == 0) return {error_code::protocol, "a window update is zero"};
    if (!replies_->widen(increment)) return window_overflow;
  } else if (was_never_opened(got.stream)) {
    return stream_not_opened;
  } else if (reply* open = replies_->find(got.stream); open == nullptr) {
    return charge_control();
  } else if (increment == 0) {
    return reset_for_error(got.stream, error_code::protocol);
  } else if (!reply_set::widen(*open, increment)) {
    return reset_for_error(got.stream, error_code::flow_control);
  }
  return increment < useful_increment ? charge_control() : fault{};
}

// A reset that the client provokes frees a stream just as well as one that it sends.
fault session::reset_for_error(std::uint32_t id, error_code code) {
  replies_->reset(id, code, http::abort_reason::client);
  return charge_reset();
}

void session::note_response_frames(std::size_t count) {
  controls_.regain(controls_per_frame_sent * count, host_->events.now());
}

fault session::charge_reset() {
  if (resets_.spend(host_->events.now())) return {};
  return {error_code::enhance_your_calm, "too many streams were reset"};
}

fault session::charge_control() {
  if (controls_.spend(host_->events.now())) return {};
  return {error_code::enhance_your_calm, "too many frames that carry no request"};
}

// RFC 9113, section 6.8. The answer to the PING comes after every request sent before the warning.
void session::warn_of_end() {
  if (is_warned()) return;
  greet();
  phase_ = phase::warned;
  shared_->batch.add_goaway(largest_value, {});
  shared_->batch.add({frame_type::ping, 0, 0, drain_ping});
}

void session::stop_accepting() {
  if (!is_accepting()) return;
  greet();
  phase_ = phase::stopped;
  shared_->batch.add_goaway(last_served_, {});
}

}  // namespace loopserve::transport::http2
