#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/static_vector.hpp>
#include <fmt/core.h>

#include "server/http/body.hpp"
#include "server/http/limit.hpp"

namespace loopserve::http {

struct header {
  std::string_view name;  ///< static text, or kept by the list's `names_owner`
  std::string value;
};

/// Headers that many responses share. Only one thread may use a list.
struct header_list {
  std::vector<header> general;
  /// Those that describe the body, which a 304 leaves out.
  std::vector<header> content;
  std::shared_ptr<const void> names_owner;

  /// Where the transport keeps the list in its wire form, having encoded it once.
  struct encoding {
    std::string bytes;
    std::size_t general_size = 0;
  };
  mutable encoding http1;
  mutable encoding http2;
};

/// A header of one response alone, held inline so that adding it allocates nothing.
struct extra_header {
  std::string_view name;  ///< static text
  std::array<char, 127> text;
  std::uint8_t size;

  std::string_view value() const { return {text.data(), size}; }
};

/// The transport adds Date and the framing, and leaves out the body where the method calls for it.
struct response {
  unsigned status = 200;
  limit reached = limit::none;  ///< if a limit shaped it
  std::shared_ptr<const header_list> headers;
  boost::container::static_vector<extra_header, 4> extras;
  /// The body is `bytes`, unless there is a `stream`.
  shared_bytes bytes;
  std::unique_ptr<body_source> stream;
  storage_time time;  ///< spent before the head was ready

  /// Whether it has a length, and the headers that describe a body.
  bool has_content() const { return status != 304 && status != 204; }
  std::uint64_t content_length() const { return stream ? stream->size() : bytes.view.size(); }

  template <class... Args>
  void add_extra(std::string_view name, fmt::format_string<Args...> format, Args&&... args) {
    extra_header& added = extras.emplace_back();
    const auto written =
        fmt::format_to_n(added.text.data(), added.text.size(), format, std::forward<Args>(args)...);
    added.name = name;
    added.size = static_cast<std::uint8_t>(std::min(written.size, added.text.size()));
  }
};

std::string_view reason_phrase(unsigned status);

/// A response that no cache may keep, with `body` of the given media type.
response make_response(unsigned status, std::string_view media_type, std::string body,
                       std::vector<header> more = {});

/// The status and a short explanation, as plain text.
response make_error(unsigned status, std::string_view explanation, std::vector<header> more = {});

/// A 503 that asks the client to try again soon.
response make_unavailable(std::string_view why, limit reached = limit::none);

/// Another response with the same status, headers and bytes. Allocates nothing.
inline response share(const response& original) {
  response copy;
  copy.status = original.status;
  copy.reached = original.reached;
  copy.headers = original.headers;
  copy.bytes = original.bytes;
  return copy;
}

}  // namespace loopserve::http
