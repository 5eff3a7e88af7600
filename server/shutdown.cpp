#include "server/shutdown.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fmt/format.h>

namespace loopserve {

using namespace std::chrono_literals;

void shutdown_sequence::on_signal(int signal, loop& admin_loop) {
  if (readiness_->stopping.exchange(true)) ::_exit(128 + signal);
  log_->info(
      fmt::format("SIG{}: shutting down; send it again to stop at once", ::sigabbrev_np(signal)));
  boost::asio::post(loop_->context(), [this] {
    loop_->set_timeout(options_.delay, named("shutdown", [this] { drain(); }));
  });
  admin_loop.set_timeout(options_.delay + options_.grace + 2s, [this, &admin_loop] {
    log_->error("the loop is stuck; exiting without it");
    admin_loop.set_timeout(100ms, [] { ::_exit(EXIT_FAILURE); });
  });
}

/// The loop then ends by itself, when the last connection has closed.
void shutdown_sequence::drain() {
  server_->drain();
  const auto cut_short = [this] {
    log_->warn(
        fmt::format("--shutdown-grace is over; closing {} connections", server_->abort_all()));
  };
  loop_->set_timeout(options_.grace, named("shutdown", cut_short)).unref();
}

}  // namespace loopserve
