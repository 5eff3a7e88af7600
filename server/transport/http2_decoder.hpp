#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "server/transport/request_parser.hpp"

struct nghttp2_hd_inflater;

namespace loopserve::transport::http2 {

/// A request, with the memory that its views point into.
struct decoded_request {
  http::request request;
  refusal refused;
  /// Whether the refusal is for breaking the protocol, which also resets the stream.
  bool malformed = false;
  joined_fields joined;
  std::array<char, head_limit> text;
};

/// Turns one connection's header blocks into requests. It must see every block, in order.
class request_decoder {
 public:
  /// Throws std::bad_alloc.
  request_decoder();

  /// Returns false if the block is not valid HPACK, after which no other can be decoded.
  bool decode(std::string_view block, decoded_request& out);
  /// An estimate, from the size of its table.
  std::size_t memory() const;

 private:
  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_;
};

}  // namespace loopserve::transport::http2
