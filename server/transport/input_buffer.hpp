#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "server/transport/request_parser.hpp"
#include "server/transport/stream.hpp"

namespace loopserve::transport {

/// Read buffers that no connection is using. The last one returned, still warm, is lent first.
using spare_buffers = std::vector<std::unique_ptr<char[]>>;

/// Bytes that were read but not yet answered. It holds memory only while there are some.
class input_buffer {
 public:
  std::string_view data() const { return {bytes_.get() + begin_, end_ - begin_}; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return begin_ == end_; }
  void consume(std::size_t size) { begin_ += static_cast<std::uint32_t>(size); }

  /// Reads until the stream has no more, or the buffer is full. Invalidates data().
  read_result::then fill(stream& from, spare_buffers& spares) {
    auto next = read_result::then::more;
    while (next == read_result::then::more) {
      const std::span<char> room = space(spares);
      if (room.empty()) break;
      const read_result got = from.read(room);
      end_ += static_cast<std::uint32_t>(got.size);
      next = got.next;
    }
    return next;
  }

  /// For a request head, or a frame, that does not fit.
  void grow_if_full() {
    if (end_ - begin_ < usual_size || capacity_ == head_limit) return;
    auto larger = std::make_unique_for_overwrite<char[]>(head_limit);
    move_to(larger.get());
    bytes_ = std::move(larger);
    capacity_ = head_limit;
  }

  /// For a buffer that must wait: it keeps no more memory than it has a use for.
  void shrink(spare_buffers& spares) {
    const std::uint32_t size = end_ - begin_;
    if (!bytes_ || size > usual_size / 4 || size == capacity_) return;
    input_buffer kept;
    if (size != 0) {
      kept.bytes_ = std::make_unique_for_overwrite<char[]>(size);
      kept.capacity_ = kept.end_ = size;
      move_to(kept.bytes_.get());
    }
    if (capacity_ == usual_size && spares.size() < most_spares) spares.push_back(std::move(bytes_));
    *this = std::move(kept);
  }

  void discard(spare_buffers& spares) {
    begin_ = end_;
    shrink(spares);
  }

 private:
  static constexpr std::uint32_t usual_size = 8 * 1024;
  static constexpr std::size_t most_spares = 128;

  static std::unique_ptr<char[]> take(spare_buffers& spares) {
    if (spares.empty()) return std::make_unique_for_overwrite<char[]>(usual_size);
    auto taken = std::move(spares.back());
    spares.pop_back();
    return taken;
  }

  /// Room to read into, which is empty if the buffer is full.
  std::span<char> space(spare_buffers& spares) {
    if (capacity_ < usual_size) {
      auto usual = take(spares);
      if (bytes_) move_to(usual.get());
      bytes_ = std::move(usual);
      capacity_ = usual_size;
    } else if (begin_ != 0) {
      move_to(bytes_.get());
    }
    return {&bytes_[end_], capacity_ - end_};
  }

  void move_to(char* start) {
    std::memmove(start, &bytes_[begin_], end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }

  std::unique_ptr<char[]> bytes_;
  std::uint32_t capacity_ = 0;
  std::uint32_t begin_ = 0;
  std::uint32_t end_ = 0;
};

}  // namespace loopserve::transport
