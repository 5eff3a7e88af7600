#include "server/storage/slice_reader.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "server/storage/page_pipe.hpp"

namespace loopserve::storage {
namespace {

constexpr std::uint64_t copied_piece = 128 * 1024;
constexpr std::uint64_t fast_copied_piece = 2 * copied_piece;
// What sendfile leaves, and too little to be worth a pipe.
constexpr std::uint64_t copied_end = 1024;
constexpr std::uint64_t sent_piece = 1024 * 1024;
constexpr std::chrono::milliseconds longest_slice_time{2};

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

std::size_t slice_reader::largest_slice(bool sent, std::size_t room) const {
  return std::min({left(), room, sent ? room : fast_copied_piece});
}

std::size_t slice_reader::memory() const { return piece_ ? fast_copied_piece : 0; }

http::body_step slice_reader::advance(const http::direct_socket& socket, std::size_t room) {
  http::body_step step;
  try {
    if (socket) {
      send(socket->get(), room, step);
    } else {
      step.bytes = copy(room);
    }
    if (!socket || left() != 0) check_file();
  } catch (const file_changed&) {
    file_->spoiled = true;
    step.failure = http::abort_reason::changed;
  } catch (const os_error& failure) {
    error_ = failure.code;
    step.failure = http::abort_reason::storage;
  }
  return step;
}

void slice_reader::check_file() {
  if (!file_->is_intact(last_seen_)) throw file_changed{};
  zero_copy_ = zero_copy_ && may_lend_pages(last_seen_);
}

void slice_reader::send(int socket, std::size_t room, http::body_step& step) {
  const time_point start = clock::now();
  for (time_point before = start; left() != 0; before = note_pace(before)) {
    if (step.sent == room || before - start >= longest_slice_time) return;
    if (step.sent != 0) job::give_way();
    if (is_slow()) read_ahead();
    const ssize_t sent =
        send_piece(socket, std::min(room - step.sent, proved_fast() ? sent_piece : copied_piece));
    if (sent < 0) {
      step.socket_full = errno == EAGAIN;
      if (!step.socket_full) step.failure = http::abort_reason::client;
      return;
    }
    offset_ += static_cast<std::uint64_t>(sent);
    step.sent += static_cast<std::uint64_t>(sent);
  }
}

ssize_t slice_reader::send_piece(int socket, std::size_t size) {
  if (!zero_copy_ || left() <= copied_end) return send_copy(socket, size);
  if (left() <= size && page_pipe::fits(offset_, left())) return lend_last_piece(socket);

  auto position = static_cast<off_t>(offset_);
  const ssize_t sent = ::sendfile(socket, file_->fd.get(), &position,
                                  std::min({size, left() - copied_end, page_pipe::piece}));
  if (sent > 0 || (sent < 0 && (errno == EAGAIN || errno == EPIPE || errno == ECONNRESET))) {
    return sent;
  }
  // The file has ended early, has failed, or does not support sendfile. A plain read tells which.
  zero_copy_ = false;
  return send_copy(socket, size);
}

ssize_t slice_reader::lend_last_piece(int socket) {
  page_pipe pages = file_->pipes->borrow();
  if (!pages.take(file_->fd.get(), offset_, left())) return send_copy(socket, left());
  check_file();
  const ssize_t sent = pages.send_to(socket);
  if (sent >= 0) file_->pipes->give_back(std::move(pages));
  return sent;
}

// What the socket refuses is read again later, so a slow client holds no memory of ours.
ssize_t slice_reader::send_copy(int socket, std::size_t size) {
  std::array<char, 64 * 1024> bytes;
  size = std::min({size, left(), bytes.size()});
  // At the end of the buffer, so that a short piece touches little of the stack.
  char* const start = &bytes[bytes.size() - size];
  read_piece(start, size);
  if (size == left()) check_file();
  return ::send(socket, start, size, MSG_NOSIGNAL);
}

http::shared_bytes slice_reader::copy(std::size_t room) {
  if (is_slow()) read_ahead();
  const time_point before = clock::now();
  const std::size_t size =
      std::min<std::uint64_t>({left(), room, proved_fast() ? fast_copied_piece : copied_piece});
  // malloc gives the largest pieces back to the kernel, so a new one costs a fault for each page.
  // Those are reused; a smaller one goes as soon as it is sent.
  std::shared_ptr<char[]> piece = std::exchange(piece_, nullptr);
  if (size != fast_copied_piece || piece.use_count() != 1) {
    piece = std::make_shared_for_overwrite<char[]>(size);
  }
  if (size == fast_copied_piece) piece_ = piece;
  read_piece(piece.get(), size);
  offset_ += size;
  note_pace(before);
  return {piece, {piece.get(), size}};
}

void slice_reader::read_piece(char* into, std::size_t size) const {
  std::size_t got = size;
  if (const int error = read_at(file_->fd.get(), offset_, into, got)) throw os_error{error};
  if (got < size) throw file_changed{};
}

time_point slice_reader::note_pace(time_point since) {
  const time_point now = clock::now();
  const bool quick = now - since < slow_piece;
  if (!quick) slow_until_ = offset_ + 4 * read_ahead_window;
  file_->was_quick.store(quick, std::memory_order_relaxed);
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
