#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace loopserve::http {

/// From this size on, sending a body costs many times what a refusal does, so overload sheds it.
inline constexpr std::uint64_t costly_body = 128 * 1024;

/// A limit that a client can run into.
enum class limit : std::uint8_t {
  none,
  head_size,
  target_length,
  ranges,
  request_body,
  pipelined_requests,
  streams,
  head_timeout,
  idle_timeout,
  send_timeout,
  connections,
  descriptors,
  memory,
  overload,
};

inline constexpr auto limit_names = std::to_array<std::string_view>(
    {"none", "head_size", "target_length", "ranges", "request_body", "pipelined_requests",
     "streams", "head_timeout", "idle_timeout", "send_timeout", "connections", "descriptors",
     "memory", "overload"});
static_assert(limit_names.size() == static_cast<std::size_t>(limit::overload) + 1);

}  // namespace loopserve::http
