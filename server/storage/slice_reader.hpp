#pragma once

#include <cstdint>
#include <memory>

#include "server/http/body.hpp"
#include "server/http/range.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

/// The blocking half of a download: one pool thread at a time moves it on by a slice.
///
/// The last piece is taken from the file first, and handed over only after the file was found
/// intact. So a client never gets the whole length of a file that changed under it.
class slice_reader {
 public:
  slice_reader(std::shared_ptr<const open_file> file, http::byte_range part);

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
  /// Thrown when the file is no longer the one that the response began with.
  struct file_changed {};

  void send(int socket, std::size_t room, http::body_step& step);
  /// These return what send(2) would.
  ssize_t send_piece(int socket, std::size_t size);
  ssize_t lend_last_piece(int socket);
  ssize_t send_copy(int socket, std::size_t size);

  http::shared_bytes copy(std::size_t room);
  void read_piece(char* into, std::size_t size) const;
  void check_file();

  /// Judges storage by a piece begun at `since`. Returns the time.
  time_point note_pace(time_point since);
  bool is_slow() const { return offset_ < slow_until_; }
  /// Until storage has proved fast, a piece is small enough to arrive within the disk timeout.
  bool proved_fast() const { return !is_slow() && file_->was_quick; }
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
  int error_ = 0;
};

}  // namespace loopserve::storage
