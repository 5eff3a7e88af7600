#include <arpa/inet.h>
#include <crypt.h>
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
  root.write("404.html", "lost");

  manual_time time;
  metrics::loop_metrics loop_figures;
  boost::asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  loop events{context, {.observer = &loop_figures, .time = &time}};
  const flight_recorder recorder{events};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  log::access_log requests{::fileno(std::tmpfile()), log::access_format::json};
  storage::store files{events, log, {.root = root.path(), .cache_size = 1U << 20U}};
  site handler{events,
               files,
               {.cors_origins = {"https://example.org"},
                .headers = {{"*.txt", {{"X-Rule", "1"}}}},
                .passwords = password_table{{"user", ::crypt("secret", "$5$salt$")}}}};
  transport::server port{events, handler, log, {.observers = {&requests}}};
  auto listening = transport::listen_on({.address = "127.0.0.1"});
  const unique_fd client = connect_to(listening.fd);
  port.listen(std::move(listening.fd));

  const auto get = [](const std::string& target, const std::string& field) {
    return "GET " + target + " HTTP/1.1\r\nHost: h\r\nAuthorization: Basic dXNlcjpzZWNyZXQ=\r\n" +
           field + "\r\n\r\n";
  };
  const std::string six = get("/small.txt?v=1", "Origin: https://example.org") +
                          get("/a%20folder/", "Accept-Encoding: identity") +
                          get("/a%20folder/", "Accept-Encoding: gzip, br, zstd") +
                          get("/small.txt", "Range: bytes=1-2") +
                          get("/small.txt", "If-None-Match: *") +
                          get("/absent", "User-Agent: test");
  const auto round = [&] {
    const std::size_t before = testing::allocations();
    const std::uint64_t goal = files.figures().hits.value() + files.figures().misses.value() + 6;
    ::send(client.get(), six.data(), six.size(), 0);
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
