#include <arpa/inet.h>
#include <unistd.h>

#include <cstdio>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include <loopserve/flight_recorder.hpp>
#include <loopserve/metrics/loop_metrics.hpp>

#include "server/log/access_log.hpp"
#include "server/site/site.hpp"
#include "server/transport/server.hpp"
#include "tests/support/allocation_count.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::site {
namespace {

unique_fd connect_to(const unique_fd& listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ::getsockname(listener.get(), generic, &size);
  unique_fd client{::socket(AF_INET, SOCK_STREAM, 0)};
  EXPECT_EQ(::connect(client.get(), generic, size), 0);
  return client;
}

TEST(cache_hit, allocates_nothing_from_socket_to_socket) {
  testing::temp_dir root;
  root.write("a folder/index.html", std::string(6000, 'a'));
  root.write("small.txt", "small");

  manual_time time;
  metrics::loop_metrics loop_figures;
  boost::asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  loop events{context, {.observer = &loop_figures, .time = &time}};
  const flight_recorder recorder{events};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  log::access_log requests{::fileno(std::tmpfile()), log::access_format::json};
  storage::store files{events, log, {.root = root.path(), .cache_size = 1U << 20U}};
  site handler{files};
  transport::server port{events, handler, log, {.observers = {&requests}}};
  auto listening = transport::listen_on({.address = "127.0.0.1"});
  const unique_fd client = connect_to(listening.fd);
  port.listen(std::move(listening.fd));

  constexpr std::string_view five =
      "GET /small.txt?v=1 HTTP/1.1\r\nHost: h\r\nUser-Agent: a test\r\n\r\n"
      "GET /a%20folder/ HTTP/1.1\r\nHost: h\r\n\r\n"
      "GET /small.txt HTTP/1.1\r\nHost: h\r\nRange: bytes=1-2\r\n\r\n"
      "GET /small.txt HTTP/1.1\r\nHost: h\r\nIf-None-Match: *\r\n\r\n"
      "GET /absent HTTP/1.1\r\nHost: h\r\n\r\n";
  const auto round = [&] {
    const std::size_t before = testing::allocations();
    const std::uint64_t goal = files.figures().hits.value() + files.figures().misses.value() + 5;
    ::send(client.get(), five.data(), five.size(), 0);
    while (files.figures().hits.value() + files.figures().misses.value() < goal ||
           port.figures().active_transfers.value() != 0) {
      events.run_turn(false);
    }
    std::array<char, 16384> replies{};
    EXPECT_GT(::recv(client.get(), replies.data(), replies.size(), 0), 6000);
    return testing::allocations() - before;
  };

  EXPECT_GT(round(), 0U);
  for (int warming = 0; warming < 3; ++warming) round();
  for (int count = 0; count < 200; ++count) ASSERT_EQ(round(), 0U);
  EXPECT_EQ(files.figures().misses.value(), 3U);
}

}  // namespace
}  // namespace loopserve::site
