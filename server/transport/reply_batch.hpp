#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "server/http/handler.hpp"
#include "server/transport/head_encoder.hpp"
#include "server/transport/request_parser.hpp"

namespace loopserve::transport {

/// The replies to one connection's pipelined requests, gathered for one write.
/// One batch serves every connection in turn, so its memory stays warm.
class reply_batch {
 public:
  static constexpr std::size_t most_replies = 64;

  struct item {
    http::request request;
    joined_fields joined;
    std::size_t input_end = 0;  ///< how much of the input this and earlier requests took
    persistence after = persistence::implied;
    bool linger = false;  ///< whether input may still arrive when the connection closes
    unsigned status = 0;
    std::string_view head;
    http::shared_bytes body;  ///< of which `owner` is null if the batch holds a copy

    std::size_t size() const { return head.size() + body.view.size(); }
  };

  reply_batch();

  /// The item that add() will take, with an empty request.
  item& next();
  /// Whether `answer` has its whole body at hand, and fits here and in the socket's `room`.
  bool accepts(const http::response& answer, std::size_t room) const;
  void add(http::response& answer, const head_encoder& encoder);
  bool is_full() const { return count_ == most_replies || size_ >= enough_bytes; }
  bool empty() const { return count_ == 0; }

  std::span<item> items() { return {items_.data(), count_}; }
  std::span<const iovec> pieces() const { return pieces_; }
  void clear();

 private:
  // A socket takes little more than this at once, and what it refuses must be answered again.
  static constexpr std::size_t enough_bytes = 128 * 1024;
  // Up to this size, copying a body costs less than having the kernel gather it.
  static constexpr std::size_t copy_limit = 4096;
  static constexpr std::size_t text_capacity = enough_bytes + 64 * 1024;

  void append_piece(std::string_view bytes);

  std::vector<item> items_;
  std::size_t count_ = 0;
  std::size_t size_ = 0;
  std::unique_ptr<char[]> text_;
  std::size_t text_size_ = 0;
  std::vector<iovec> pieces_;
};

}  // namespace loopserve::transport
