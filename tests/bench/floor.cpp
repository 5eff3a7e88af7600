// The least that any server can cost: a bare epoll loop that answers each request on loopback with
// the same bytes, in one read and one write.
//
//   bench_floor PORT REPLY_FILE

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "posix.hpp"

namespace {

using bench::checked;

int listen_on(const sockaddr_in& address) {
  const int listener = checked(::socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  checked(::setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  checked(::bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  checked(::listen(listener, SOMAXCONN), "listen");
  return listener;
}

class canned_server {
 public:
  canned_server(const sockaddr_in& address, std::string reply)
      : listener_{listen_on(address)}, reply_{std::move(reply)} {
    watch(listener_);
  }

  [[noreturn]] void run() {
    std::array<epoll_event, 256> events{};
    for (;;) {
      const int ready = ::epoll_wait(epoll_, events.data(), events.size(), -1);
      if (ready < 0 && errno == EINTR) continue;
      const auto count = static_cast<std::size_t>(checked(ready, "epoll_wait"));
      for (const auto& event : std::span{events}.first(count)) {
        if (event.data.fd == listener_) {
          watch(checked(::accept(listener_, nullptr, nullptr), "accept"));
        } else if (!answer(event.data.fd)) {
          ::close(event.data.fd);
        }
      }
    }
  }

 private:
  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    checked(::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
  }

  /// Relies on the load tool writing whole requests, which loopback delivers whole.
  bool answer(int socket) {
    const auto received = ::recv(socket, input_.data(), input_.size(), 0);
    if (received <= 0) return false;

    constexpr std::string_view end_of_head = "\r\n\r\n";
    const std::string_view requests{input_.data(), static_cast<std::size_t>(received)};
    output_.clear();
    for (auto at = requests.find(end_of_head); at != std::string_view::npos;
         at = requests.find(end_of_head, at + end_of_head.size())) {
      output_ += reply_;
    }
    return ::send(socket, output_.data(), output_.size(), MSG_NOSIGNAL) == std::ssize(output_);
  }

  int epoll_ = checked(::epoll_create1(0), "epoll_create1");
  int listener_;
  std::string reply_;
  std::string output_;
  std::array<char, 65536> input_{};
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bench_floor PORT REPLY_FILE\n";
    return 2;
  }
  canned_server server{bench::loopback(argv[1]), bench::read_file(argv[2])};
  server.run();
}
