#pragma once

#include <array>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "server/log/daemon_log.hpp"
#include "server/transport/connection.hpp"

namespace loopserve::transport {

/// A server's open connections. It counts what they hold, and at a limit chooses which make way.
///
/// What the kernel holds for a socket is counted as it is written, and asked for only now and then.
/// So the count errs on the high side, and a request costs no system call.
class roster {
 public:
  roster(connection_host& host, log::daemon_log& log);
  roster(const roster&) = delete;
  roster& operator=(const roster&) = delete;
  /// Destroys the connections.
  ~roster();

  /// For one more connection. Returns false if none could be made.
  bool make_room();
  void add(connection& opened);
  void remove(connection& closed);
  /// Counts what it now holds, and makes others give way if that is too much.
  void account(connection& served);

  std::vector<connection*> all();

 private:
  using line = boost::intrusive::list<connection>;

  /// Each is in the order in which its connections last moved on.
  line& line_of(standing which) { return lines_[static_cast<std::size_t>(which)]; }
  std::size_t admitted();
  void publish_count();
  void update(connection& each);
  void list(connection& each, standing which);

  void free_memory();
  /// These return whether they changed anything, which need not have ended a connection.
  bool evict(http::limit cause);
  bool cut_heaviest(connection& suspect);
  void evict_idle(connection& oldest, http::limit cause);
  void cut(connection& victim, http::limit cause);
  void finish_eviction(connection& ended, http::limit cause);
  void complain(http::limit cause);

  /// Asks the kernel about some of the sockets that had a backlog.
  void audit();

  connection_host* host_;
  log::daemon_log* log_;
  std::array<line, 4> lines_;
  boost::intrusive::list<
      connection,
      boost::intrusive::member_hook<connection, decltype(connection::audit_place_),
                                    &connection::audit_place_>,
      boost::intrusive::constant_time_size<false>>
      unsettled_;
  timer auditor_;
  std::size_t most_unmeasured_ = 0;
  log::rate_limit complaints_{std::chrono::minutes{1}};
};

}  // namespace loopserve::transport
