#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "server/transport/connection.hpp"
#include "server/transport/listener.hpp"
#include "server/transport/roster.hpp"
#include "server/transport/stream.hpp"

namespace loopserve::transport {

class tls_acceptor;
struct http2_workspace;

/// Serves one handler to the connections of one listening socket. It keeps its loop alive for as
/// long as it listens or has a connection. Destroy it only while the loop is not running.
class server final : private connection_host {
 public:
  server(loop& owner, http::handler& answerer, log::daemon_log& log, server_options settings);
  server(const server&) = delete;
  server& operator=(const server&) = delete;
  ~server();

  void listen(unique_fd socket);
  void adopt(std::unique_ptr<stream> bytes, const http::peer_address& peer);

  /// Stops listening, closes idle connections, and closes the others as their requests end.
  void drain();
  /// Cuts every connection short. Returns how many there were.
  std::size_t abort_all();

  const statistics& figures() const { return stats; }

 private:
  void schedule(connection& ready) override;
  void account(connection& served) override;
  void dispose(connection& closed) override;
  void hand_over(connection& closed, client_link client, successor next) override;
  void accept(unique_fd socket, const http::peer_address& peer);
  void close_port();
  void answer();
  void send_staged();
  void destroy_closed();

  log::daemon_log* log_;
  std::unique_ptr<tls_acceptor> tls_;
  std::unique_ptr<http2_workspace> http2_;  // made for the first connection that needs it
  std::optional<listener> listener_;
  timer last_accept_;
  roster open_;
  boost::intrusive::list<connection> closed_;
  std::vector<connection*> ready_;
  std::vector<connection*> answering_;
  bool answer_due_ = false;
};

}  // namespace loopserve::transport
