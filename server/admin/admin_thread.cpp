#include "server/admin/admin_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "server/transport/server.hpp"

namespace loopserve::admin {
namespace {

void mask_signals(int how) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGHUP);
  ::pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void reserve_signals() { mask_signals(SIG_BLOCK); }

struct admin_thread::parts {
  parts(http::handler& routes, log::daemon_log& log, const transport::server_limits& limits,
        std::function<void(int)> told)
      : port{events, routes, log, {.limits = limits}}, on_signal{std::move(told)} {}

  void await_signal() {
    signals.async_wait([this](const boost::system::error_code& cancelled, int number) {
      if (cancelled) return;
      on_signal(number);
      await_signal();
    });
  }

  boost::asio::io_context context{1};
  // Nobody measures this loop's lag, so it need not wake to do so.
  loop events{context, {.max_sleep = std::chrono::hours{1}}};
  transport::server port;
  boost::asio::signal_set signals{context, SIGTERM, SIGINT, SIGHUP};
  std::function<void(int)> on_signal;
  std::thread thread;
};

admin_thread::admin_thread(unique_fd socket, http::handler& routes, log::daemon_log& log,
                           const transport::server_limits& limits,
                           std::function<void(int)> on_signal)
    : parts_{std::make_unique<parts>(routes, log, limits, std::move(on_signal))} {
  parts_->port.listen(std::move(socket));
  parts_->await_signal();
}

admin_thread::~admin_thread() {
  parts_->events.stop();
  if (parts_->thread.joinable()) parts_->thread.join();
}

loop& admin_thread::events() { return parts_->events; }

const transport::statistics& admin_thread::figures() const { return parts_->port.figures(); }

void admin_thread::start() {
  parts_->thread = std::thread{[&events = parts_->events] {
    ::pthread_setname_np(::pthread_self(), "admin");
    mask_signals(SIG_UNBLOCK);
    events.run();
  }};
}

}  // namespace loopserve::admin
