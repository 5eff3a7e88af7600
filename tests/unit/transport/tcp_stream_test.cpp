#include "server/transport/tcp_stream.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <string>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "server/transport/listener.hpp"
#include "server/transport/refill_pace.hpp"

namespace loopserve::transport {
namespace {

using namespace std::chrono_literals;

/// One end of a real connection.
class tcp_socket : public ::testing::Test, public readiness_listener {
 public:
  tcp_socket() {
    const auto listening = listen_on({.address = "127.0.0.1"});
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    ::getsockname(listening.fd.get(), generic, &size);
    EXPECT_EQ(::connect(peer.get(), generic, size), 0);
    await(listening.fd.get(), POLLIN);
    ours = make_tcp_stream(
        events, unique_fd{::accept4(listening.fd.get(), nullptr, nullptr, SOCK_NONBLOCK)});
    ours->set_listener(*this);
  }

  static void await(int fd, short what) {
    pollfd wanted{.fd = fd, .events = what};
    ASSERT_EQ(::poll(&wanted, 1, 10'000), 1);
  }

  /// Reads as a connection does, once the kernel has `what` to report.
  std::pair<std::string, read_result::then> read_at(short what) {
    await(ours->direct()->get(), what);
    ours->await_input();
    while (!std::exchange(readable, false)) events.run_turn(false);
    std::string text;
    read_result got{.next = read_result::then::more};
    for (std::array<char, 8> piece{}; got.next == read_result::then::more;
         text.append(piece.data(), got.size)) {
      got = ours->read(piece);
    }
    return {text, got.next};
  }

  void send(std::string_view text, int flags = 0) const {
    ASSERT_EQ(::send(peer.get(), text.data(), text.size(), flags), std::ssize(text));
  }

  /// Fills the socket, and has the peer read until it is called writable. Returns what was unsent.
  int unsent_at_wake(std::size_t reserve) {
    std::string bytes(16 * 1024, 'x');
    const iovec piece{bytes.data(), bytes.size()};
    while (ours->write({&piece, 1}, false).size != 0) {
    }
    ours->drain_to(reserve);
    ours->await_output();
    while (!std::exchange(writable, false)) {
      ::recv(peer.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
      events.run_turn(false);
    }
    int unsent = 0;
    ::ioctl(ours->direct()->get(), SIOCOUTQNSD, &unsent);
    return unsent;
  }

  void on_readable() override { readable = true; }
  void on_writable() override { writable = true; }

  manual_time time;
  boost::asio::io_context context;
  loop events{context, {.time = &time}};
  unique_fd peer{::socket(AF_INET, SOCK_STREAM, 0)};
  std::unique_ptr<stream> ours;
  bool readable = false;
  bool writable = false;
};

TEST_F(tcp_socket, reads_all_that_an_edge_announced) {
  for (const std::string text : {"short", "12345678", "longer than the buffer"}) {
    send(text);
    EXPECT_EQ(read_at(POLLIN), std::pair(text, read_result::then::wait));
  }
}

TEST_F(tcp_socket, finds_the_end_of_input_behind_a_short_read) {
  send("last");
  ::shutdown(peer.get(), SHUT_WR);
  EXPECT_EQ(read_at(POLLRDHUP), std::pair(std::string{"last"}, read_result::then::ended));
}

TEST_F(tcp_socket, reads_past_urgent_data) {
  const int on = 1;
  ::setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  send("ab!", MSG_OOB);
  send("cd");
  for (int unacknowledged = 1; unacknowledged != 0;) ::ioctl(peer.get(), SIOCOUTQ, &unacknowledged);
  EXPECT_EQ(read_at(POLLPRI).first, "abcd");
}

TEST_F(tcp_socket, drains_to_the_reserve_and_is_then_as_before) {
  constexpr int reserve = 32 * 1024;
  const int buffer = 200 * 1024;
  const int window = 16 * 1024;
  ::setsockopt(ours->direct()->get(), SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer);
  ::setsockopt(peer.get(), SOL_SOCKET, SO_RCVBUF, &window, sizeof window);
  EXPECT_LE(unsent_at_wake(reserve), reserve);
  EXPECT_GT(unsent_at_wake(1U << 30U), reserve);
}

TEST(refills, keep_more_in_reserve_for_a_faster_client_or_slower_storage) {
  const auto reserve = [](duration wait, duration refill) {
    refill_pace pace;
    const time_point start{1h};
    pace.full(1'000'000, start);
    pace.resumed(start + wait);
    pace.resumed(start + wait + refill);
    return static_cast<double>(pace.full(5'000'000, start + wait + refill));
  };
  EXPECT_EQ(reserve(10s, 1ms), 32 * 1024);
  EXPECT_NEAR(reserve(99ms, 1ms), 40e6 * 0.0025, 2);
  EXPECT_NEAR(reserve(9ms, 1ms), 400e6 * 0.0025, 2);
  EXPECT_NEAR(reserve(80ms, 20ms), 40e6 * 0.0405, 2);
}

}  // namespace
}  // namespace loopserve::transport
