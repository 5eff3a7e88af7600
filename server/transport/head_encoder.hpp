#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "server/http/date.hpp"
#include "server/http/response.hpp"

namespace loopserve::transport {

/// What a response says about its connection.
enum class persistence {
  implied,     ///< it stays open, as is the default in HTTP/1.1
  keep_alive,  ///< it stays open, which HTTP/1.0 must be told
  close,
};

/// Writes HTTP/1.1 response heads.
class head_encoder {
 public:
  /// Every head starts with this, so it can be sent before the response is known.
  static constexpr std::string_view first_byte = "H";

  void set_date(http::date now);

  /// Room enough for encode().
  static std::size_t size_bound(const http::response& answer);
  /// Call size_bound() first. Returns the end of what was written.
  char* encode(char* out, const http::response& answer, persistence after) const;

 private:
  http::date date_;
  std::string date_text_;
};

/// Adds Server-Timing, given how long the request has taken so far.
void add_server_timing(http::response& answer, std::chrono::nanoseconds elapsed);

}  // namespace loopserve::transport
