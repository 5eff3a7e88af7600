// An ordinary Asio echo server, and a client for it. Adopting the loop changed two lines of main().
// Naming the tokens is optional: it tells the handlers apart in metrics, traces and --step.

#include <array>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <loopserve/async.hpp>

#include "example.hpp"

namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using loopserve::named;

asio::awaitable<void> serve_one_client(tcp::acceptor acceptor) {
  tcp::socket peer = co_await acceptor.async_accept(named("server.accept", use_awaitable));
  std::array<char, 1024> bytes{};
  boost::system::error_code error;
  while (true) {
    const std::size_t size = co_await peer.async_read_some(
        asio::buffer(bytes), named("server.read", asio::redirect_error(use_awaitable, error)));
    if (error) break;
    co_await async_write(peer, asio::buffer(bytes, size), named("server.write", use_awaitable));
  }
  std::cout << "the client left\n";
}

asio::awaitable<void> say_hello(tcp::endpoint server) {
  tcp::socket socket{co_await asio::this_coro::executor};
  co_await socket.async_connect(server, named("client.connect", use_awaitable));
  const std::string greeting = "hello";
  co_await async_write(socket, asio::buffer(greeting), named("client.write", use_awaitable));
  std::string reply(greeting.size(), '\0');
  co_await async_read(socket, asio::buffer(reply), named("client.read", use_awaitable));
  std::cout << "echoed: " << reply << '\n';
}

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

int main(int argc, char** argv) try {
  example program{argc, argv};
  asio::io_context context;
  loopserve::loop loop{context, program.options()};  // added

  tcp::acceptor acceptor{context, {asio::ip::address_v4::loopback(), 0}};
  co_spawn(context, say_hello(acceptor.local_endpoint()), rethrow);
  co_spawn(context, serve_one_client(std::move(acceptor)), rethrow);

  loop.run();  // was context.run()
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
