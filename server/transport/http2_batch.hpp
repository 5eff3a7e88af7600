#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/http/body.hpp"
#include "server/transport/http2_frame.hpp"

namespace loopserve::transport::http2 {

/// Frames gathered for one write. Bodies are not copied, unless they are tiny.
/// One batch serves every connection in turn, so its memory stays warm.
class frame_batch {
 public:
  /// Copies the payload.
  void add(const frame& added);
  /// As HEADERS, and as many CONTINUATION frames as it takes.
  void add_head(std::uint32_t stream, std::string_view block, bool ends_stream);
  /// The first `size` bytes of `body`.
  void add_data(std::uint32_t stream, const http::shared_bytes& body, std::size_t size,
                bool ends_stream);
  /// For the frames whose payload is one number.
  void add_number(frame_type type, std::uint32_t stream, std::uint32_t number);
  void add_goaway(std::uint32_t last_stream, const fault& why);

  bool empty() const { return text_.empty(); }
  /// How many heads and pieces of bodies it holds.
  std::size_t response_frames() const { return response_frames_; }
  /// Makes it full sooner, until it is cleared.
  void limit_to(std::size_t size) { limit_ = std::min(size, enough_bytes); }
  std::size_t limit() const { return limit_; }
  /// Advice: a few more frames do no harm.
  bool is_full() const {
    return text_.size() + borrowed_size_ >= limit_ || borrowed_.size() >= enough_bodies;
  }

  /// Valid until the batch changes.
  std::span<const iovec> pieces();
  /// A copy of what comes after the first `written` bytes of pieces().
  std::string rest(std::size_t written) const;
  void clear();

 private:
  // With the frame that passes it, still within what a TLS stream puts into one write.
  static constexpr std::size_t enough_bytes = 236 * 1024;
  // Each makes two pieces, and a write takes 1,024.
  static constexpr std::size_t enough_bodies = 256;
  static constexpr std::size_t copy_limit = 256;

  struct borrowed_body {
    std::size_t position;  ///< in text_
    http::shared_bytes bytes;
  };

  void add_header(const frame& added);

  std::string text_;
  std::vector<borrowed_body> borrowed_;
  std::size_t borrowed_size_ = 0;
  std::size_t response_frames_ = 0;
  std::size_t limit_ = enough_bytes;
  std::vector<iovec> pieces_;
};

}  // namespace loopserve::transport::http2
