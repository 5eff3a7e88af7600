#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace loopserve {
class unique_fd;
}  // namespace loopserve

namespace loopserve::http {

/// Immutable bytes, and what keeps them alive.
struct shared_bytes {
  std::shared_ptr<const void> owner;
  std::string_view view;
  std::size_t owner_size = 0;  ///< if it keeps more alive than the view
};

/// Time that a request spent on the pool's account.
struct storage_time {
  std::chrono::nanoseconds pool_wait{};
  std::chrono::nanoseconds disk{};

  std::chrono::nanoseconds total() const { return pool_wait + disk; }
  storage_time operator+(const storage_time& other) const {
    return {pool_wait + other.pool_wait, disk + other.disk};
  }
};

/// Why a response was not sent whole.
enum class abort_reason : std::uint8_t {
  none,
  client,
  timeout,
  storage,
  changed,
  shutdown,
  evicted
};

/// A non-blocking socket that carries a body's bytes as they are. Shared, so that its number cannot
/// be reused while a pool thread writes to it.
using direct_socket = std::shared_ptr<const unique_fd>;

/// What one pull yielded. With no bytes, no full socket and no failure, the source will wake the
/// puller when it has more.
struct body_step {
  std::uint64_t sent = 0;  ///< bytes that the source wrote to the socket itself; they come first
  shared_bytes bytes;
  bool socket_full = false;  ///< pull again once the socket is writable
  abort_reason failure = abort_reason::none;
};

/// A body that is produced in bounded pieces, as the client takes them. Destroying it cancels it.
class body_source {
 public:
  virtual ~body_source() = default;

  virtual std::uint64_t size() const = 0;
  /// Call it only once all earlier bytes are written. `socket` is null if the transport must see
  /// the bytes, to frame or encrypt them. A source that reads or sends a piece takes no more than
  /// `room` bytes; with no room, it reports a full socket.
  virtual body_step pull(const direct_socket& socket, std::size_t room) = 0;
  virtual storage_time time() const = 0;
  /// What it holds, or has on its way into memory or the socket.
  virtual std::size_t memory() const = 0;
};

}  // namespace loopserve::http
