#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#include "server/http/body.hpp"
#include "server/transport/readiness.hpp"

namespace loopserve::transport {

/// What a socket may hold whatever its client does, as it would a small response.
inline constexpr std::size_t small_backlog = 16 * 1024;
/// No more than the last few bytes of a protocol's own.
inline constexpr std::size_t quiet_backlog = 256;
/// Less than this is not worth a write.
inline constexpr std::size_t least_room = 4 * 1024;
/// The most that the kernel keeps of a client's input. Requests are small, and bodies are not read.
inline constexpr std::size_t receive_buffer = 64 * 1024;

struct read_result {
  enum class then {
    more,    ///< read again: no event will announce what is left
    wait,    ///< nothing is left
    ended,   ///< the peer will send no more
    failed,  ///< the connection is gone
  };

  std::size_t size = 0;
  then next = then::wait;
};

struct write_result {
  std::size_t size = 0;
  bool failed = false;
};

/// The bytes of one connection. No call blocks.
class stream {
 public:
  virtual ~stream() = default;

  virtual void set_listener(readiness_listener& listener) = 0;
  virtual read_result read(std::span<char> into) = 0;
  /// `more_follows` lets a short write wait for company.
  virtual write_result write(std::span<const iovec> pieces, bool more_follows) = 0;
  virtual void await_input() = 0;
  virtual void await_output() = 0;

  /// How long ago input last arrived, roughly.
  virtual duration input_age() const = 0;
  /// Bytes that were written but that the peer has not taken yet.
  virtual std::size_t backlog() const = 0;
  /// What the kernel holds of its traffic, overheads included.
  virtual std::size_t kernel_memory() const { return backlog(); }
  /// What it takes apart from that, here and in the kernel.
  virtual std::size_t memory() const = 0;
  /// How much would leave at once if written now. After a zero, await_output() waits for more.
  virtual std::size_t room() = 0;
  /// Has writes refused early, so that what is written later need not queue behind megabytes.
  virtual void keep_backlog_short() {}
  /// Has the next await_output() go on until no more than `reserve` bytes are unsent.
  virtual void drain_to(std::size_t /*reserve*/) {}
  /// Whether the peer has reset the connection. Reads do not tell, once input has ended.
  virtual bool was_reset() const = 0;
  virtual void end_output() = 0;
  /// Makes destruction discard the backlog and reset the connection.
  virtual void abandon() = 0;
  /// Null unless bytes go to the socket as they are.
  virtual const http::direct_socket& direct() const = 0;
};

}  // namespace loopserve::transport
