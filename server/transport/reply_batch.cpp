#include "server/transport/reply_batch.hpp"

#include <utility>

namespace loopserve::transport {

reply_batch::reply_batch()
    : items_(gathered_replies + most_replies),
      text_{std::make_unique_for_overwrite<char[]>(gathered_bytes + text_of_a_part)} {
  pieces_.reserve(2 * items_.size());
}

reply_batch::item& reply_batch::next() {
  item& fresh = items_[count_];
  fresh.request = {};
  return fresh;
}

bool reply_batch::accepts(const http::response& answer, std::size_t room) const {
  return !answer.stream && size_ + answer.bytes.view.size() < room &&
         text_size_ - first_text_ + head_encoder::size_bound(answer) + copy_limit <= text_of_a_part;
}

void reply_batch::add(http::response& answer, const head_encoder& encoder) {
  item& added = items_[count_++];
  added.status = answer.status;
  char* const start = &text_[text_size_];
  char* end = encoder.encode(start, answer, added.after);
  added.head = {start, end};

  const std::string_view body =
      added.request.method == http::method::head ? std::string_view{} : answer.bytes.view;
  if (body.size() <= copy_limit) {
    added.body.view = {end, body.size()};
    added.body.owner_size = 0;
    end += body.copy(end, body.size());
    append_piece({start, end});
  } else {
    added.body = std::move(answer.bytes);
    append_piece(added.head);
    append_piece(body);
  }
  text_size_ += static_cast<std::size_t>(end - start);
  size_ += added.size();
}

void reply_batch::append_piece(std::string_view bytes) {
  if (pieces_.size() != first_piece_) {
    iovec& last = pieces_.back();
    if (static_cast<const char*>(last.iov_base) + last.iov_len == bytes.data()) {
      last.iov_len += bytes.size();
      return;
    }
  }
  pieces_.push_back({const_cast<char*>(bytes.data()), bytes.size()});
}

reply_batch::part reply_batch::take_part() {
  const part taken{std::span{items_}.first(count_).subspan(first_item_),
                   std::span{pieces_}.subspan(first_piece_)};
  first_item_ = count_;
  first_piece_ = pieces_.size();
  first_text_ = text_size_;
  gathered_ += std::exchange(size_, 0);
  return taken;
}

void reply_batch::clear() {
  for (item& each : std::span{items_}.first(count_)) each.body.owner.reset();
  pieces_.clear();
  count_ = text_size_ = gathered_ = first_item_ = first_piece_ = first_text_ = size_ = 0;
}

}  // namespace loopserve::transport
