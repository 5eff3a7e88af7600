#include "server/transport/http2_frame.hpp"

namespace loopserve::transport::http2 {
namespace {

constexpr std::size_t priority_size = 5;

bool has_legal_size(const frame& checked) {
  const std::size_t size = checked.payload.size();
  // clang-format off
  switch (checked.type) {
    case frame_type::priority: return size == priority_size;
    case frame_type::rst_stream:
    case frame_type::window_update: return size == 4;
    case frame_type::settings: return checked.has(flag::ack) ? size == 0 : size % setting_size == 0;
    case frame_type::ping: return size == 8;
    case frame_type::goaway: return size >= 8;
    default: return true;
  }
  // clang-format on
}

bool has_legal_stream(const frame& checked) {
  switch (checked.type) {
    case frame_type::settings:
    case frame_type::ping:
    case frame_type::goaway:
      return checked.stream == 0;
    case frame_type::headers:
      return checked.stream % 2 == 1;
    case frame_type::data:
    case frame_type::priority:
    case frame_type::rst_stream:
    case frame_type::continuation:
      return checked.stream != 0;
    default:
      return true;
  }
}

fault strip_extras(frame& whole) {
  if (whole.type != frame_type::data && whole.type != frame_type::headers) return {};
  const bool padded = whole.has(flag::padded);
  const bool ranked = whole.type == frame_type::headers && whole.has(flag::priority);
  const std::size_t before = (padded ? 1 : 0) + (ranked ? priority_size : 0);
  if (whole.payload.size() < before) return {error_code::frame_size, "a frame is too short"};
  const std::size_t after = padded ? read_number(whole.payload.substr(0, 1)) : 0;
  if (whole.payload.size() < before + after) {
    return {error_code::protocol, "padding is longer than its frame"};
  }
  whole.payload = whole.payload.substr(before, whole.payload.size() - before - after);
  return {};
}

fault check_frame(frame& whole) {
  if (whole.type == frame_type::push_promise) return {error_code::protocol, "clients cannot push"};
  if (!has_legal_stream(whole)) return {error_code::protocol, "a frame is on the wrong stream"};
  if (!has_legal_size(whole)) return {error_code::frame_size, "a frame has the wrong size"};
  return strip_extras(whole);
}

}  // namespace

parsed_frame parse_frame(std::string_view input) {
  if (input.size() < frame_header_size) return {};
  const std::size_t length = read_number(input.substr(0, 3));
  if (length > payload_limit) {
    return {.error = {error_code::frame_size, "a frame is larger than 16 KiB"}};
  }
  if (input.size() < frame_header_size + length) return {};
  parsed_frame parsed{.found = {.type = static_cast<frame_type>(input[3]),
                                .flags = static_cast<std::uint8_t>(input[4]),
                                .stream = read_number(input.substr(5, 4)) & largest_value,
                                .payload = input.substr(frame_header_size, length)},
                      .size = frame_header_size + length};
  parsed.error = check_frame(parsed.found);
  return parsed;
}

}  // namespace loopserve::transport::http2
