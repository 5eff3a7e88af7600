#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "server/http/body.hpp"
#include "server/http/range.hpp"

namespace loopserve::http {

/// Takes the first byte, the last, and the file's size.
inline constexpr std::string_view content_range_format = "bytes {}-{}/{}";

struct multipart_options {
  std::string boundary;
  std::string_view media_type;
  std::uint64_t file_size = 0;
  /// The file's bytes if they are in memory; otherwise `open` is called for one part at a time.
  shared_bytes in_memory;
  std::function<std::unique_ptr<body_source>(byte_range)> open;
};

/// The body of a multipart/byteranges response.
std::unique_ptr<body_source> make_multipart(std::span<const byte_range> parts,
                                            multipart_options options);

}  // namespace loopserve::http
