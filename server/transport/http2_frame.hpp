#pragma once

// The wire format of RFC 9113.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace loopserve::transport::http2 {

inline constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
inline constexpr std::size_t frame_header_size = 9;
/// The protocol's default, kept in both directions: it is also how finely streams take turns.
inline constexpr std::size_t payload_limit = 16 * 1024;
inline constexpr std::int64_t default_window = 65'535;
/// Of a window, and of a stream's number.
inline constexpr std::uint32_t largest_value = 0x7fff'ffff;
inline constexpr std::size_t most_streams = 100;

enum class frame_type : std::uint8_t {
  data,
  headers,
  priority,
  rst_stream,
  settings,
  push_promise,
  ping,
  goaway,
  window_update,
  continuation,
};

namespace flag {
inline constexpr std::uint8_t ack = 0x1;
inline constexpr std::uint8_t end_stream = 0x1;
inline constexpr std::uint8_t end_headers = 0x4;
inline constexpr std::uint8_t padded = 0x8;
inline constexpr std::uint8_t priority = 0x20;
}  // namespace flag

enum class setting : std::uint16_t {
  header_table_size = 1,
  enable_push,
  max_concurrent_streams,
  initial_window_size,
  max_frame_size,
  max_header_list_size,
};
inline constexpr std::size_t setting_size = 6;

enum class error_code : std::uint32_t {
  none = 0x0,
  protocol = 0x1,
  internal = 0x2,
  flow_control = 0x3,
  stream_closed = 0x5,
  frame_size = 0x6,
  refused_stream = 0x7,
  cancel = 0x8,
  compression = 0x9,
  enhance_your_calm = 0xb,
};

/// A reason to end the connection.
struct fault {
  error_code code = error_code::none;
  std::string_view reason;  ///< static text, sent in the GOAWAY

  explicit operator bool() const { return code != error_code::none; }
};

struct frame {
  frame_type type = frame_type::data;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string_view payload;

  bool has(std::uint8_t wanted) const { return (flags & wanted) != 0; }
};

/// Up to four bytes, most significant first.
constexpr std::uint32_t read_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

constexpr std::array<char, 4> number_bytes(std::uint32_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

struct parsed_frame {
  frame found;           ///< without padding or priority fields
  std::size_t size = 0;  ///< of all of it; 0 if it is incomplete
  fault error;
};

/// Parses the frame at the start of `input`, and checks all that does not depend on earlier ones.
parsed_frame parse_frame(std::string_view input);

}  // namespace loopserve::transport::http2
