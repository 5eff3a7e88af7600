#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/transport/stream.hpp"
#include "server/transport/tls_context.hpp"

struct ssl_st;
struct bio_st;
struct bio_method_st;

namespace loopserve::transport {

/// Memory that the TLS streams of one loop use in turn. Nothing stays in it between calls.
struct tls_workspace {
  static constexpr std::size_t record_size = 16 * 1024;

  std::array<char, record_size> plain;  ///< where short pieces are gathered into one record
  std::string sealed;                   ///< records on their way to one write
};

/// The server's side of TLS, over another stream.
///
/// Records that the socket does not take are kept, and the last byte in them is reported as not
/// written. So the writer waits and comes back, as it would for a socket, and never closes early.
class tls_stream final : public stream {
 public:
  enum class handshake_step { done, needs_input, needs_output, failed };

  /// `already_read` are the first bytes from `socket`. Throws std::bad_alloc.
  tls_stream(std::unique_ptr<stream> socket, std::string_view already_read,
             const tls_context& context, tls_workspace& workspace);
  tls_stream(const tls_stream&) = delete;
  tls_stream& operator=(const tls_stream&) = delete;
  ~tls_stream() override;

  /// If it fails, take_tls_error() says why.
  handshake_step shake_hands();
  bool was_resumed() const;
  bool chose_http2() const;

  read_result read(std::span<char> into) override;
  write_result write(std::span<const iovec> pieces, bool more_follows) override;
  void end_output() override;
  void abandon() override;

  void set_listener(readiness_listener& listener) override { socket_->set_listener(listener); }
  void await_input() override { socket_->await_input(); }
  void await_output() override { socket_->await_output(); }
  duration input_age() const override { return socket_->input_age(); }
  std::size_t backlog() const override { return socket_->backlog() + unsent_.size(); }
  std::size_t kernel_memory() const override { return socket_->kernel_memory(); }
  std::size_t memory() const override;
  std::size_t room() override { return socket_->room(); }
  void keep_backlog_short() override { socket_->keep_backlog_short(); }
  void drain_to(std::size_t reserve) override { socket_->drain_to(reserve); }
  bool was_reset() const override { return socket_->was_reset(); }
  const http::direct_socket& direct() const override;

 private:
  class piece_reader;

  static const bio_method_st* bio_method();
  std::size_t supply(std::span<char> into);
  void begin_reading();
  void on_late_handshake_message();
  std::size_t seal(piece_reader& source);
  /// Returns whether the socket has taken everything sealed so far.
  bool flush(bool more_follows = false);
  void say_goodbye();

  std::unique_ptr<stream> socket_;
  tls_workspace* workspace_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
  std::string already_read_;
  std::string unsent_;
  std::size_t read_allowance_ = 0;
  std::int64_t library_memory_ = 0;
  std::size_t key_update_credit_;  // in bytes of traffic
  read_result::then socket_input_ = read_result::then::more;
  bool byte_withheld_ = false;
  bool broken_ = false;
  bool output_ended_ = false;
};

}  // namespace loopserve::transport
