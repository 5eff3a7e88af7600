#pragma once

#include <memory>

#include <boost/intrusive/list.hpp>

#include "server/transport/certificate_watcher.hpp"
#include "server/transport/connection.hpp"
#include "server/transport/tls_stream.hpp"

namespace loopserve::transport {

class tls_acceptor;

/// A connection to the TLS port, until it is known what it will speak.
class tls_handshake final : public connection {
 public:
  tls_handshake(connection_host& host, tls_acceptor& acceptor, client_link client);

  /// Does the next step. The acceptor calls it, not the server, so that it can ration them.
  void serve() override;
  void drain() override;

  boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>
      place_in_line;

 private:
  void on_readable() override;
  void on_writable() override { on_readable(); }
  void on_deadline() override;
  standing awaits() const override { return standing::idle; }
  std::size_t memory() const override { return sizeof *this; }
  bool is_new() const override { return true; }

  /// Returns whether they have come, and are TLS.
  bool take_first_bytes();
  void fail(handshake_result result, std::string_view why);

  tls_acceptor* acceptor_;
  tls_stream* secure_ = nullptr;  // link_.bytes, from the first byte on
  bool overdue_ = false;
};

/// What the handshakes of one server share. Their steps wait in line, and each turn works on the
/// line for a bounded time, so that a burst of them cannot starve open connections.
class tls_acceptor {
 public:
  tls_acceptor(loop& owner, log::daemon_log& messages, const certificate_watcher& source)
      : log{messages}, certificates{source}, loop_{&owner} {}
  tls_acceptor(const tls_acceptor&) = delete;
  tls_acceptor& operator=(const tls_acceptor&) = delete;
  ~tls_acceptor() { next_round_.cancel(); }

  void enqueue(tls_handshake& ready);

  log::daemon_log& log;
  const certificate_watcher& certificates;
  tls_workspace workspace;

 private:
  void plan_round();
  void run_round();

  loop* loop_;
  timer next_round_;
  bool round_due_ = false;
  boost::intrusive::list<
      tls_handshake,
      boost::intrusive::member_hook<tls_handshake, decltype(tls_handshake::place_in_line),
                                    &tls_handshake::place_in_line>,
      boost::intrusive::constant_time_size<false>>
      line_;
};

}  // namespace loopserve::transport
