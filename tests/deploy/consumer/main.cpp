#include <csignal>
#include <iostream>
#include <thread>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <prometheus/exposer.h>

#include <loopserve/loop.hpp>
#include <loopserve/metrics/stall_metrics.hpp>

namespace asio = boost::asio;
namespace metrics = loopserve::metrics;
using namespace std::chrono_literals;

void rebuild_index() { std::this_thread::sleep_for(200ms); }

int main(int argc, char** argv) {
  // The program as it was.
  asio::io_context context;
  asio::steady_timer timer{context, 100ms};
  timer.async_wait([](auto) { rebuild_index(); });
  asio::signal_set signals{context, SIGINT, SIGTERM};
  signals.async_wait([](auto, int) {});

  // In place of context.run().
  const auto figures = std::make_shared<metrics::loop_metrics>();
  loopserve::loop loop{context, {.observer = figures.get()}};
  const loopserve::watchdog watchdog{loop, {.on_stall = [](const loopserve::stall& stall) {
                                       std::cerr << to_json(stall) << '\n';
                                     }}};
  const auto stalls = std::make_shared<metrics::stall_metrics>(watchdog);
  prometheus::Exposer exposer{argc > 1 ? argv[1] : "127.0.0.1:9100"};
  exposer.RegisterCollectable(figures);
  exposer.RegisterCollectable(stalls);
  loop.run();
}
