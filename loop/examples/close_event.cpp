// emit() calls its listeners at once. A close is different: it is delivered at the end of the turn.

#include <boost/asio/io_context.hpp>

#include <loopserve/event.hpp>
#include <loopserve/handle.hpp>

#include "example.hpp"

using namespace std::chrono_literals;

int main(int argc, char** argv) {
  example program{argc, argv};
  boost::asio::io_context context;
  loopserve::loop loop{context, program.options()};

  loopserve::event<std::string> message;
  loopserve::handle channel{loop, "channel.close"};
  message.on([](const std::string& text) { std::cout << "message: " << text << '\n'; });
  channel.closed().once([] { std::cout << "close listener\n"; });

  loop.set_timeout(5ms, [&] {
    message.emit("goodbye");
    channel.close();
    loop.set_immediate([] { std::cout << "immediate\n"; });
    std::cout << "close() returned\n";
  });
  loop.run();
}
