#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "server/http/request.hpp"

namespace loopserve::transport {

inline constexpr std::size_t head_limit = 32 * 1024;
inline constexpr std::size_t target_limit = 8 * 1024;

struct parsed_head {
  enum class state { complete, incomplete, malformed };

  state outcome = state::incomplete;
  std::size_t size = 0;  ///< of the head, if complete
  bool is_http10 = false;
  bool keep_alive = false;
  bool has_body = false;
  /// If malformed: the status, and static text that says why.
  unsigned status = 0;
  std::string_view problem;
};

/// Parses the HTTP/1 request head at the start of `input`, which it may not retain. The views in
/// `out` point into `input`, or for a list field sent on several lines into `joined`.
using joined_fields = std::array<std::string, 5>;
parsed_head parse_head(std::string_view input, http::request& out, joined_fields& joined);

}  // namespace loopserve::transport
