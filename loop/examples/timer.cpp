// Set-up code runs first. Then the loop turns for as long as a timer keeps it alive.

#include <boost/asio/io_context.hpp>

#include "example.hpp"

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  example program{argc, argv};
  boost::asio::io_context context;
  loopserve::loop loop{context, program.options()};

  int beats = 0;
  loopserve::timer heartbeat;
  heartbeat = loop.set_interval(20ms, loopserve::named("heartbeat", [&] {
                                  std::cout << "beat " << ++beats << '\n';
                                  if (beats == 3) heartbeat.cancel();
                                }));
  loop.set_timeout(10ms, [] { std::cout << "timeout\n"; });
  // Unreferenced, so the loop does not wait for it.
  loop.set_timeout(1h, [] { std::cout << "an hour has passed\n"; }).unref();

  std::cout << "set-up done\n";
  loop.run();
  std::cout << "nothing left to wait for\n";
}
