#include "server/transport/tcp_stream.hpp"

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace loopserve::transport {
namespace {

// The kernel's socket, file, inode and epoll entry; and here the stream, Asio's state and a timer.
constexpr std::size_t socket_memory = 4096 + 512;
constexpr int short_backlog = 256 * 1024;
// TCP_CLOSE, whose header cannot be included beside the one with the whole of tcp_info.
constexpr std::uint8_t tcp_closed = 7;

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

  // A short read has taken all that there was, which saves the recv that would only find EAGAIN.
  read_result read(std::span<char> into) override {
    using then = read_result::then;
    const ssize_t size =
        ::syscall(SYS_recvfrom, fd_, into.data(), into.size(), 0, nullptr, nullptr);
    if (size == 0) return {0, then::ended};
    if (size < 0) return {0, errno == EAGAIN ? then::wait : then::failed};
    const bool more = size == std::ssize(into) || readiness_.saw_more_than_data();
    return {static_cast<std::size_t>(size), more ? then::more : then::wait};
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

  void await_output() override {
    if (std::exchange(found_no_room_, false)) {
      draining_ = true;
      limit_unsent(1);
    }
    readiness_.await_output();
  }

  duration input_age() const override {
    return std::chrono::milliseconds{option<tcp_info>(IPPROTO_TCP, TCP_INFO).tcpi_last_data_recv};
  }

  std::size_t backlog() const override { return queued(SIOCOUTQ); }

  std::size_t kernel_memory() const override {
    const auto held = option<std::array<std::uint32_t, SK_MEMINFO_VARS>>(SOL_SOCKET, SO_MEMINFO);
    return std::size_t{held[SK_MEMINFO_WMEM_QUEUED]} + held[SK_MEMINFO_RMEM_ALLOC];
  }

  std::size_t memory() const override { return socket_memory; }

  std::size_t room() override {
    const auto info = option<tcp_info>(IPPROTO_TCP, TCP_INFO);
    // A socket that was reset must be written to, for the error.
    found_no_room_ = info.tcpi_notsent_bytes != 0 && info.tcpi_state != tcp_closed;
    if (found_no_room_) return 0;
    const std::size_t window = std::min<std::size_t>(
        info.tcpi_snd_wnd, std::size_t{2} * info.tcpi_snd_cwnd * info.tcpi_snd_mss);
    const std::size_t in_flight = info.tcpi_unacked == 0 ? 0 : std::min(backlog(), window);
    return std::max(window - in_flight, least_room);
  }

  void keep_backlog_short() override {
    keeps_backlog_short_ = true;
    if (!draining_) limit_unsent(short_backlog);
  }

  void drain_to(std::size_t reserve) override {
    // The kernel wakes a writer at half the limit. One above what is unsent now could be above the
    // system's too, and announce room that the next write would not find.
    if (2 * reserve >= queued(SIOCOUTQNSD)) return;
    draining_ = true;
    limit_unsent(static_cast<int>(2 * reserve));
  }

  bool was_reset() const override { return option<int>(SOL_SOCKET, SO_ERROR) != 0; }

  void end_output() override { ::shutdown(fd_, SHUT_WR); }

  void abandon() override {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  const http::direct_socket& direct() const override { return socket_; }

 private:
  void on_readable() override { listener_->on_readable(); }

  void on_writable() override {
    if (std::exchange(draining_, false)) limit_unsent(keeps_backlog_short_ ? short_backlog : 0);
    listener_->on_writable();
  }

  std::size_t queued(unsigned long which) const {
    int size = 0;
    ::ioctl(fd_, which, &size);
    return static_cast<std::size_t>(size);
  }

  template <class Value>
  Value option(int level, int which) const {
    Value value{};
    socklen_t size = sizeof value;
    ::getsockopt(fd_, level, which, &value, &size);
    return value;
  }

  /// The socket is writable while less than this is unsent. Zero is the system's default.
  void limit_unsent(int size) const {
    ::setsockopt(fd_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &size, sizeof size);
  }

  int fd_;
  bool keeps_backlog_short_ = false;
  bool found_no_room_ = false;
  bool draining_ = false;
  readiness_listener* listener_ = nullptr;
  http::direct_socket socket_;
  readiness readiness_;  // after the socket, so that it goes first
};

}  // namespace

std::unique_ptr<stream> make_tcp_stream(loop& owner, unique_fd socket) {
  return std::make_unique<tcp_stream>(owner, std::move(socket));
}

}  // namespace loopserve::transport
