#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace loopserve::http {

enum class method : std::uint8_t {
  get,
  head,
  post,
  put,
  del,
  options,
  patch,
  other,    ///< a registered method that is not listed here
  unknown,  ///< not registered, or the request was too malformed to tell
};

/// The request fields that something acts on. Transports skip the rest.
enum class field : std::uint8_t {
  host,
  range,
  if_range,
  if_match,
  if_none_match,
  if_modified_since,
  if_unmodified_since,
  referer,
  user_agent,
  authorization,
  cookie,
  origin,
  accept,
  accept_encoding,
  fetch_mode,
  preflight_method,
  preflight_headers,
  forwarded_for,
  forwarding,  ///< any of the fields that a proxy adds
};
inline constexpr std::size_t field_count = static_cast<std::size_t>(field::forwarding) + 1;

/// An IPv6 address, or an IPv4 one mapped into it.
struct peer_address {
  std::array<std::uint8_t, 16> bytes{};

  bool is_loopback() const;
  std::string to_string() const;
  bool operator==(const peer_address&) const = default;
};

/// Views into memory that the transport owns. An absent field is empty.
struct request {
  http::method method = method::unknown;
  std::string_view method_text;
  std::string_view target;
  std::string_view protocol;  ///< static text, such as "HTTP/1.1"
  peer_address peer;
  std::array<std::string_view, field_count> fields;

  std::string_view operator[](field which) const { return fields[static_cast<std::size_t>(which)]; }
  std::string_view& operator[](field which) { return fields[static_cast<std::size_t>(which)]; }
  bool only_reads() const { return method == method::get || method == method::head; }
};

/// A copy of a request that outlives the transport's read buffer.
class stored_request {
 public:
  stored_request() = default;
  stored_request(const stored_request&) = delete;
  stored_request& operator=(const stored_request&) = delete;
  ~stored_request() = default;

  /// Reuses its memory, unless the last request was unusually large.
  void assign(const request& original);
  const request& get() const { return request_; }
  std::size_t memory() const { return text_.capacity(); }

 private:
  std::string text_;
  request request_;
};

}  // namespace loopserve::http
