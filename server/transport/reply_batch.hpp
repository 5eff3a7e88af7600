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

/// Replies that wait to be written. Those to one connection's pipelined requests are a part, which
/// takes one write. One batch serves all connections, so its memory stays warm.
class reply_batch {
 public:
  /// In one part.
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

  struct part {
    std::span<item> items;
    std::span<const iovec> pieces;
  };

  reply_batch();

  // These are about the part that is being filled.

  /// The item that add() will take, with an empty request.
  item& next();
  /// The same item, as it was filled in.
  const item& unadded() const { return items_[count_]; }
  /// Whether `answer` has its whole body at hand, and fits here and in the socket's `room`.
  bool accepts(const http::response& answer, std::size_t room) const;
  void add(http::response& answer, const head_encoder& encoder);
  bool is_full() const { return count_ - first_item_ == most_replies || size_ >= enough_bytes; }
  bool empty() const { return count_ == first_item_; }
  /// Ends it, and starts the next. It stays valid until clear().
  part take_part();

  /// If not, clear() must come before the next add().
  bool has_room_for_a_part() const {
    return count_ < gathered_replies && gathered_ < gathered_bytes;
  }
  void clear();

 private:
  // A socket takes little more than this at once, and what it refuses must be answered again.
  static constexpr std::size_t enough_bytes = 128 * 1024;
  // Up to this size, copying a body costs less than having the kernel gather it.
  static constexpr std::size_t copy_limit = 4096;
  // Few enough to stay in the processor's cache, and to go uncounted until they are written.
  static constexpr std::size_t gathered_replies = 32;
  static constexpr std::size_t gathered_bytes = 64 * 1024;
  static constexpr std::size_t text_of_a_part = enough_bytes + 64 * 1024;

  void append_piece(std::string_view bytes);

  std::vector<item> items_;
  std::size_t count_ = 0;
  std::unique_ptr<char[]> text_;
  std::size_t text_size_ = 0;
  std::vector<iovec> pieces_;
  std::size_t gathered_ = 0;  // the size of the parts that were taken

  // Of the part that is being filled.
  std::size_t first_item_ = 0;
  std::size_t first_piece_ = 0;
  std::size_t first_text_ = 0;
  std::size_t size_ = 0;
};

}  // namespace loopserve::transport
