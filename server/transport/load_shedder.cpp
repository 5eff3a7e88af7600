#include "server/transport/load_shedder.hpp"

namespace loopserve::transport {

load_shedder::load_shedder(loop& owner, const arrival_clock& arrival, const client_memory& memory,
                           duration overload_delay)
    : loop_{&owner},
      arrival_{&arrival},
      memory_{&memory},
      delay_{overload_delay},
      no_room_{http::make_unavailable("the server has no room for another connection",
                                      http::limit::connections)},
      no_memory_{http::make_unavailable("the server has no memory to spare for this response",
                                        http::limit::memory)},
      overloaded_{http::make_unavailable("the server is overloaded", http::limit::overload)} {}

void load_shedder::screen_large(http::response& answer, const stream& client) {
  if (memory_->is_full()) {
    answer = http::share(no_memory_);
  } else if (answer.content_length() >= http::costly_body && is_late(client)) {
    answer = http::share(overloaded_);
  }
}

bool load_shedder::is_late(const stream& client) {
  // A request that is older than the loop's last rest has waited for something else.
  duration waited = arrival_->busy_for();
  if (waited > delay_.limit()) waited = std::min(waited, client.input_age());
  delay_.note(waited, loop_->now());
  return waited > delay_.limit() && delay_.holds(loop_->now());
}

}  // namespace loopserve::transport
