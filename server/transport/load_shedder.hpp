#pragma once

#include "server/base/standing_delay.hpp"
#include "server/http/response.hpp"
#include "server/transport/arrival_clock.hpp"
#include "server/transport/client_memory.hpp"

namespace loopserve::transport {

/// Turns responses that the server cannot afford into 503s.
///
/// A small one is always sent, since refusing it would cost as much as it does.
class load_shedder {
 public:
  load_shedder(loop& owner, const arrival_clock& arrival, const client_memory& memory,
               duration overload_delay);

  /// Leaves `answer` as it is, or replaces it.
  void screen(const http::request& asked, http::response& answer, const stream& client) {
    if (answer.content_length() > small_backlog && asked.method == http::method::get) {
      screen_large(answer, client);
    }
  }

  /// For the client of a connection that is past the limit.
  http::response no_room() const { return http::share(no_room_); }

 private:
  void screen_large(http::response& answer, const stream& client);
  bool is_late(const stream& client);

  loop* loop_;
  const arrival_clock* arrival_;
  const client_memory* memory_;
  standing_delay delay_;
  http::response no_room_;
  http::response no_memory_;
  http::response overloaded_;
};

}  // namespace loopserve::transport
