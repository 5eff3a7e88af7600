#pragma once

#include <loopserve/loop.hpp>

namespace loopserve::transport {

class readiness_listener {
 public:
  virtual void on_readable() = 0;
  virtual void on_writable() {}

 protected:
  ~readiness_listener() = default;
};

/// Waits for a descriptor on the loop's Asio reactor. Each wait is Asio work, and ends in one call
/// in the poll phase; none is made after destruction.
///
/// Asio's own waits cost an epoll_ctl each, and its reads hold a buffer while they wait and try one
/// recv too many. A wait for input here costs no system call and no allocation.
class readiness {
 public:
  /// Throws std::system_error if the kernel refuses. Destroy it before closing `fd`.
  readiness(loop& owner, int fd, readiness_listener& listener);
  readiness(const readiness&) = delete;
  readiness& operator=(const readiness&) = delete;
  ~readiness();

  /// Edge-triggered: waits for input that arrived since the last on_readable().
  void await_input();
  void await_output();
  /// Says that the descriptor will stay open after this is destroyed.
  void outlived();
  /// Whether the latest edge told of something that a read stops short of: the end of input, an
  /// error or urgent data. Until the first edge, it may be true in vain.
  bool saw_more_than_data() const;

 private:
  class state;
  state* state_;  // frees itself once Asio has handed back its operations
};

}  // namespace loopserve::transport
