#include "server/shutdown.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fmt/format.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace loopserve {
namespace {

using namespace std::chrono_literals;

constexpr auto overtime = 2s;
constexpr log::flush_limits patient_flush{.stalled = 2s};
constexpr log::flush_limits brief_flush{.stalled = 100ms, .total = 250ms};
constexpr auto wait_for_loop = 100ms;

}  // namespace

void shutdown_sequence::on_signal(int signal, loop& admin_loop) {
  if (readiness_->stopping.exchange(true)) return hurry(signal, admin_loop);
  log_->info(
      fmt::format("SIG{}: shutting down; send it again to stop at once", ::sigabbrev_np(signal)));
  boost::asio::post(loop_->context(), [this] {
    loop_->set_timeout(options_.delay, named("shutdown", [this] { drain(); }));
  });
  admin_loop.set_timeout(options_.delay + options_.grace + overtime, [this] {
    if (!loop_ended_) {
      log_->error("the loop is stuck; exiting without it");
      status_ = EXIT_FAILURE;
    }
    end_process(brief_flush);
  });
}

/// The loop then ends by itself, when the last connection has closed.
void shutdown_sequence::drain() {
  server_->drain();
  const auto out_of_grace = [this] {
    log_->warn(fmt::format("--shutdown-grace is over; closing {} connections", cut_short()));
  };
  loop_->set_timeout(options_.grace, named("shutdown", out_of_grace)).unref();
}

std::size_t shutdown_sequence::cut_short() {
  loop_->stop();
  return server_->abort_all();
}

void shutdown_sequence::hurry(int signal, loop& admin_loop) {
  status_ = 128 + signal;
  log_->warn(fmt::format("SIG{} again: stopping at once", ::sigabbrev_np(signal)));
  // If the loop can do it, the requests that are cut short get their lines in the access log.
  boost::asio::post(loop_->context(), [this] { cut_short(); });
  admin_loop.set_timeout(wait_for_loop, [this] { end_process(brief_flush); });
}

void shutdown_sequence::finish() {
  loop_ended_ = true;
  end_process(patient_flush);
}

// The admin thread can overtake the main one in here, if that waits for a log's reader.
void shutdown_sequence::end_process(const log::flush_limits& limits) {
  std::call_once(released_, [this] { sockets_.release(); });
  const std::uint64_t unwritten = options_.access_log ? options_.access_log->flush(limits) : 0;
  std::call_once(signed_off_, [this, unwritten] {
    if (unwritten != 0) {
      log_->warn(fmt::format(
          "dropped the access log's last {} lines: its reader is not taking them", unwritten));
    }
    log_->info("stopped");
  });
  log_->flush(unwritten != 0 ? brief_flush : limits);
#ifdef __SANITIZE_ADDRESS__
  if (status_ == EXIT_SUCCESS) __lsan_do_leak_check();  // which _exit would skip
#endif
  ::_exit(status_);
}

}  // namespace loopserve
