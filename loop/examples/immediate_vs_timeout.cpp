// After an I/O callback the loop reaches the check phase before it comes round to the timers, so
// an immediate always beats a timeout of zero. A next-tick callback beats both.

#include <boost/asio/io_context.hpp>

#include <loopserve/offload.hpp>

#include "example.hpp"

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  example program{argc, argv};
  boost::asio::io_context context;
  loopserve::loop loop{context, program.options()};

  loopserve::read_file(loop, "/dev/null", [&](std::error_code, const std::string&) {
    loop.set_timeout(0ms, [] { std::cout << "timeout\n"; });
    loop.set_immediate([] { std::cout << "immediate\n"; });
    loop.next_tick([] { std::cout << "next tick\n"; });
    std::cout << "I/O callback\n";
  });
  loop.run();
}
