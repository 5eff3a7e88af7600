#include "server/transport/http2_batch.hpp"

#include <algorithm>

namespace loopserve::transport::http2 {

void frame_batch::add_header(const frame& added) {
  const auto size = number_bytes(static_cast<std::uint32_t>(added.payload.size()));
  const auto id = number_bytes(added.stream);
  const auto type = static_cast<char>(added.type);
  const auto flags = static_cast<char>(added.flags);
  const std::array header{size[1], size[2], size[3], type, flags, id[0], id[1], id[2], id[3]};
  text_.append(header.data(), header.size());
}

void frame_batch::add(const frame& added) {
  add_header(added);
  text_.append(added.payload);
}

void frame_batch::add_head(std::uint32_t stream, std::string_view block, bool ends_stream) {
  ++response_frames_;
  frame next{frame_type::headers, ends_stream ? flag::end_stream : std::uint8_t{0}, stream};
  do {
    next.payload = block.substr(0, payload_limit);
    block.remove_prefix(next.payload.size());
    if (block.empty()) next.flags |= flag::end_headers;
    add(next);
    next = {frame_type::continuation, 0, stream};
  } while (!block.empty());
}

void frame_batch::add_data(std::uint32_t stream, const http::shared_bytes& body, std::size_t size,
                           bool ends_stream) {
  ++response_frames_;
  const frame added{frame_type::data, ends_stream ? flag::end_stream : std::uint8_t{0}, stream,
                    body.view.substr(0, size)};
  if (size <= copy_limit) return add(added);
  add_header(added);
  borrowed_.push_back({text_.size(), {body.owner, added.payload}});
  borrowed_size_ += size;
}

void frame_batch::add_number(frame_type type, std::uint32_t stream, std::uint32_t number) {
  const auto bytes = number_bytes(number);
  add({type, 0, stream, {bytes.data(), bytes.size()}});
}

void frame_batch::add_goaway(std::uint32_t last_stream, const fault& why) {
  std::string payload;
  for (const std::uint32_t number : {last_stream, static_cast<std::uint32_t>(why.code)}) {
    payload.append(number_bytes(number).data(), sizeof number);
  }
  add({frame_type::goaway, 0, 0, payload.append(why.reason)});
}

std::span<const iovec> frame_batch::pieces() {
  pieces_.clear();
  std::size_t position = 0;
  for (const borrowed_body& body : borrowed_) {
    pieces_.push_back({&text_[position], body.position - position});
    pieces_.push_back({const_cast<char*>(body.bytes.view.data()), body.bytes.view.size()});
    position = body.position;
  }
  if (position != text_.size()) pieces_.push_back({&text_[position], text_.size() - position});
  return pieces_;
}

std::string frame_batch::rest(std::size_t written) const {
  std::string left;
  if (written == text_.size() + borrowed_size_) return left;
  left.reserve(text_.size() + borrowed_size_ - written);
  for (const iovec& piece : pieces_) {
    const std::size_t skipped = std::min(written, piece.iov_len);
    left.append(static_cast<const char*>(piece.iov_base) + skipped, piece.iov_len - skipped);
    written -= skipped;
  }
  return left;
}

void frame_batch::clear() {
  text_.clear();
  borrowed_.clear();
  borrowed_size_ = 0;
  response_frames_ = 0;
  limit_ = enough_bytes;
}

}  // namespace loopserve::transport::http2
