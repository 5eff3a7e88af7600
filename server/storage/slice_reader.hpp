#pragma once

#include <cstdint>
#include <memory>

#include "server/http/body.hpp"
#include "server/http/range.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

/// The blocking half of a download: one pool thread at a time moves it on by a slice.
///
/// The last bytes are always copied, and handed over only after the file was found intact. So a
/// client never gets the whole length of a file that changed under it.
class slice_reader {
 public:
  slice_reader(std::shared_ptr<const open_file> file, http::byte_range part);

  /// Whether the next slice is worth sending to a socket from the pool.
  bool can_send() const;
  /// With a socket, sends until that is full or the slice is spent; otherwise copies a piece.
  /// Either is of up to `room` bytes.
  http::body_step advance(const http::direct_socket& socket, std::size_t room);

  std::size_t largest_slice(bool sent, std::size_t room) const;
  /// What it keeps between slices.
  std::size_t memory() const;

  const open_file& file() const { return *file_; }
  /// The errno behind a step that failed on storage.
  int error() const { return error_; }

 private:
  /// Returns whether the rest should now be copied.
  bool send(int socket, std::size_t room, http::body_step& step);
  /// Like sendfile, with or without a copy.
  ssize_t send_piece(int socket, std::size_t size) const;
  bool explain_unsent(int error, http::body_step& step);
  void copy(http::body_step& step, std::size_t room);
  /// Judges storage by a piece begun at `since`. Returns the time.
  time_point note_pace(time_point since);
  bool is_slow() const { return offset_ < slow_until_; }
  /// Until storage has proved fast, a piece is small enough to arrive within the disk timeout.
  bool proved_fast() const { return started_ && !is_slow(); }
  void read_ahead();
  std::uint64_t left() const { return end_ - offset_; }

  std::shared_ptr<const open_file> file_;
  std::shared_ptr<char[]> piece_;  // filled again once the transport has let go of it
  file_status last_seen_;
  std::uint64_t offset_;
  std::uint64_t end_;
  std::uint64_t announced_ = 0;  // how far the kernel has been asked to read ahead
  std::uint64_t slow_until_ = 0;
  bool zero_copy_;
  bool started_ = false;
  int error_ = 0;
};

}  // namespace loopserve::storage
