#include "server/transport/tcp_stream.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace loopserve::transport {
namespace {

// Reads and writes use syscall(): in a threaded program the usual wrappers arm and disarm thread
// cancellation, with two locked instructions for each call.
class tcp_stream final : public stream, private readiness_listener {
 public:
  tcp_stream(loop& owner, unique_fd socket)
      : fd_{socket.get()},
        socket_{std::make_shared<unique_fd>(std::move(socket))},
        readiness_{owner, fd_, *this} {}

  tcp_stream(const tcp_stream&) = delete;
  tcp_stream& operator=(const tcp_stream&) = delete;

  ~tcp_stream() override {
    if (socket_.use_count() == 1) return;
    // A pool thread still has the socket, perhaps for as long as storage hangs.
    readiness_.outlived();
    ::shutdown(fd_, SHUT_RDWR);
  }

  void set_listener(readiness_listener& listener) override { listener_ = &listener; }

  // The listener sets TCP_INQ, so each read says whether anything is left, the peer's FIN included.
  // That saves the recv that would only find EAGAIN. It does not tell of a reset behind the data.
  read_result read(std::span<char> into) override {
    using then = read_result::then;
    iovec buffer{into.data(), into.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control;
    msghdr message{.msg_iov = &buffer,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t size = ::syscall(SYS_recvmsg, fd_, &message, 0);
    if (size == 0) return {0, then::ended};
    if (size < 0) return {0, errno == EAGAIN ? then::wait : then::failed};

    int left = 1;
    if (const cmsghdr* note = CMSG_FIRSTHDR(&message)) {
      std::memcpy(&left, CMSG_DATA(note), sizeof left);
    }
    return {static_cast<std::size_t>(size),
            left == 0 && !readiness_.saw_error() ? then::wait : then::more};
  }

  write_result write(std::span<const iovec> pieces, bool more_follows) override {
    const int flags = MSG_NOSIGNAL | (more_follows ? MSG_MORE : 0);
    ssize_t size = 0;
    if (pieces.size() == 1) {
      size = ::syscall(SYS_sendto, fd_, pieces[0].iov_base, pieces[0].iov_len, flags, nullptr, 0);
    } else {
      const msghdr message{.msg_iov = const_cast<iovec*>(pieces.data()),
                           .msg_iovlen = pieces.size()};
      size = ::syscall(SYS_sendmsg, fd_, &message, flags);
    }
    if (size < 0) return {0, errno != EAGAIN};
    return {static_cast<std::size_t>(size), false};
  }

  void await_input() override { readiness_.await_input(); }
  void await_output() override { readiness_.await_output(); }

  duration input_age() const override {
    tcp_info info{};
    socklen_t size = sizeof info;
    ::getsockopt(fd_, IPPROTO_TCP, TCP_INFO, &info, &size);
    return std::chrono::milliseconds{info.tcpi_last_data_recv};
  }

  std::size_t backlog() const override {
    int size = 0;
    ::ioctl(fd_, SIOCOUTQ, &size);
    return static_cast<std::size_t>(size);
  }

  void keep_backlog_short() override {
    constexpr int unsent_limit = 256 * 1024;
    ::setsockopt(fd_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_limit, sizeof unsent_limit);
  }

  bool was_reset() const override {
    int error = 0;
    socklen_t size = sizeof error;
    ::getsockopt(fd_, SOL_SOCKET, SO_ERROR, &error, &size);
    return error != 0;
  }

  void end_output() override { ::shutdown(fd_, SHUT_WR); }

  void abandon() override {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  const http::direct_socket& direct() const override { return socket_; }

 private:
  void on_readable() override { listener_->on_readable(); }
  void on_writable() override { listener_->on_writable(); }

  int fd_;
  readiness_listener* listener_ = nullptr;
  http::direct_socket socket_;
  readiness readiness_;  // after the socket, so that it goes first
};

}  // namespace

std::unique_ptr<stream> make_tcp_stream(loop& owner, unique_fd socket) {
  return std::make_unique<tcp_stream>(owner, std::move(socket));
}

}  // namespace loopserve::transport
