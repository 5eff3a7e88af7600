#include "server/storage/slice_reader.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace loopserve::storage {
namespace {

constexpr std::uint64_t copied_piece = 128 * 1024;
constexpr std::uint64_t fast_copied_piece = 2 * copied_piece;
constexpr std::uint64_t copied_tail = 1024;
constexpr std::uint64_t sent_piece = 1024 * 1024;
constexpr std::chrono::milliseconds longest_slice_time{10};

// A piece that took this long came from storage, not from the page cache.
constexpr std::chrono::milliseconds slow_piece{2};
constexpr std::uint64_t read_ahead_window = 2 * 1024 * 1024;
// The kernel cuts one announcement down to the device's read-ahead, which is this by default.
constexpr std::uint64_t read_ahead_step = 128 * 1024;

// sendfile lends the socket the page cache's own pages, so a write in place still changes bytes
// that count as sent. Files that were written lately are the ones likely to be written again.
bool may_lend_pages(const file_status& status) {
  return std::chrono::abs(std::chrono::system_clock::now() - status.modified) >
         std::chrono::minutes{1};
}

}  // namespace

slice_reader::slice_reader(std::shared_ptr<const open_file> file, http::byte_range part)
    : file_{std::move(file)},
      last_seen_{file_->opened},
      offset_{part.offset},
      end_{part.offset + part.length},
      zero_copy_{may_lend_pages(last_seen_)} {}

bool slice_reader::can_send() const { return left() > (zero_copy_ ? copied_tail : copied_piece); }

std::size_t slice_reader::largest_slice(bool sent, std::size_t room) const {
  return std::min({left(), room, sent ? room : fast_copied_piece});
}

std::size_t slice_reader::memory() const { return piece_ ? fast_copied_piece : 0; }

http::body_step slice_reader::advance(const http::direct_socket& socket, std::size_t room) {
  http::body_step step;
  try {
    if (!socket || send(socket->get(), room, step)) copy(step, room);
    if (step.failure == http::abort_reason::none && !file_->is_intact(last_seen_)) {
      step.failure = http::abort_reason::changed;
    }
    zero_copy_ = zero_copy_ && may_lend_pages(last_seen_);
  } catch (const os_error& failure) {
    error_ = failure.code;
    step.failure = http::abort_reason::storage;
  }
  return step;
}

bool slice_reader::send(int socket, std::size_t room, http::body_step& step) {
  const time_point start = clock::now();
  for (time_point before = start; left() > copied_tail;) {
    if (step.sent >= room || before - start >= longest_slice_time) return false;
    if (is_slow()) read_ahead();
    const std::size_t wanted = std::min(
        {left() - copied_tail, room - step.sent, proved_fast() ? sent_piece : copied_piece});
    const ssize_t sent = send_piece(socket, wanted);
    if (sent <= 0) return explain_unsent(sent == 0 ? 0 : errno, step);

    offset_ += static_cast<std::uint64_t>(sent);
    step.sent += static_cast<std::uint64_t>(sent);
    before = note_pace(before);
  }
  return true;
}

ssize_t slice_reader::send_piece(int socket, std::size_t size) const {
  auto position = static_cast<off_t>(offset_);
  if (zero_copy_) return ::sendfile(socket, file_->fd.get(), &position, size);
  // What the socket refuses is read again later, so a slow client holds no memory of ours.
  std::array<char, 64 * 1024> bytes;
  const ssize_t got =
      ::pread(file_->fd.get(), bytes.data(), std::min(size, bytes.size()), position);
  if (got <= 0) return got;
  return ::send(socket, bytes.data(), static_cast<std::size_t>(got), MSG_NOSIGNAL);
}

bool slice_reader::explain_unsent(int error, http::body_step& step) {
  if (error == EAGAIN) {
    step.socket_full = true;
  } else if (error == EPIPE || error == ECONNRESET) {
    step.failure = http::abort_reason::client;
  } else {
    // The file has ended early, has failed, or does not support sendfile. A plain read tells which.
    zero_copy_ = false;
    return true;
  }
  return false;
}

void slice_reader::copy(http::body_step& step, std::size_t room) {
  if (is_slow()) read_ahead();
  const time_point before = clock::now();
  const std::size_t wanted =
      std::min<std::uint64_t>({left(), room, proved_fast() ? fast_copied_piece : copied_piece});
  // malloc gives the largest pieces back to the kernel, so a new one costs a fault for each page.
  // Those are reused; a smaller one goes as soon as it is sent.
  std::shared_ptr<char[]> piece = std::exchange(piece_, nullptr);
  if (wanted != fast_copied_piece || piece.use_count() != 1) {
    piece = std::make_shared_for_overwrite<char[]>(wanted);
  }
  if (wanted == fast_copied_piece) piece_ = piece;
  std::size_t size = wanted;
  if (const int error = read_at(file_->fd.get(), offset_, piece.get(), size)) throw os_error{error};
  if (size < wanted) {
    file_->spoiled = true;
    step.failure = http::abort_reason::changed;
    return;
  }
  offset_ += size;
  step.bytes = {piece, {piece.get(), size}};
  note_pace(before);
}

time_point slice_reader::note_pace(time_point since) {
  const time_point now = clock::now();
  if (now - since >= slow_piece) {
    slow_until_ = offset_ + 4 * read_ahead_window;
  }
  started_ = true;
  return now;
}

// The kernel's own read-ahead keeps one or two reads in flight, which is too few for storage with
// a long round trip.
void slice_reader::read_ahead() {
  const std::uint64_t limit = std::min(end_, offset_ + read_ahead_window);
  announced_ = std::max(announced_, offset_ / read_ahead_step * read_ahead_step);
  for (; announced_ < limit; announced_ += read_ahead_step) {
    ::posix_fadvise(file_->fd.get(), static_cast<off_t>(announced_),
                    static_cast<off_t>(std::min(read_ahead_step, end_ - announced_)),
                    POSIX_FADV_WILLNEED);
  }
}

}  // namespace loopserve::storage
