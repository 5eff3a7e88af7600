#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#include "server/http/body.hpp"
#include "server/transport/readiness.hpp"

namespace loopserve::transport {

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
  /// Has writes refused early, so that what is written later need not queue behind megabytes.
  virtual void keep_backlog_short() {}
  /// Whether the peer has reset the connection. Reads do not tell, once input has ended.
  virtual bool was_reset() const = 0;
  virtual void end_output() = 0;
  /// Makes destruction discard the backlog and reset the connection.
  virtual void abandon() = 0;
  /// Null unless bytes go to the socket as they are.
  virtual const http::direct_socket& direct() const = 0;
};

}  // namespace loopserve::transport
