#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "server/http/limit.hpp"
#include "server/http/request.hpp"

namespace loopserve::transport {

inline constexpr std::size_t head_limit = 32 * 1024;
inline constexpr std::size_t target_limit = 8 * 1024;

/// Why a request is not handed to the handler.
struct refusal {
  unsigned status = 0;       ///< 0 if there is no reason
  std::string_view problem;  ///< static text
  http::limit reached = http::limit::none;
};

inline constexpr refusal target_too_long{414, "the request target is longer than 8 KiB",
                                         http::limit::target_length};
inline constexpr refusal head_too_large{431, "the request head is larger than 32 KiB",
                                        http::limit::head_size};

struct parsed_head {
  enum class state { complete, incomplete, malformed };

  state outcome = state::incomplete;
  std::size_t size = 0;  ///< of the head, if complete
  bool is_http10 = false;
  bool keep_alive = false;
  bool has_body = false;
  refusal refused;  ///< if malformed
};

/// Parses the HTTP/1 request head at the start of `input`, which it may not retain. The views in
/// `out` point into `input`, or for a list field sent on several lines into `joined`.
using joined_fields = std::array<std::string, 6>;
parsed_head parse_head(std::string_view input, http::request& out, joined_fields& joined);

// The parts of that which hold for every version of HTTP.

http::method method_named(std::string_view name);
/// Empty for a field that nothing acts on.
std::optional<http::field> field_named(std::string_view name);
/// Keeps a view of the value, or adds it to the field's list in `joined`.
void keep_field(http::request& out, joined_fields& joined, http::field which, std::string_view name,
                std::string_view value);
/// Given how many times the request named a host.
refusal check_host(const http::request& asked, unsigned count, bool required);

}  // namespace loopserve::transport
