#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include <loopserve/loop.hpp>

#include "server/log/daemon_log.hpp"
#include "server/storage/failure.hpp"
#include "server/storage/statistics.hpp"

namespace loopserve::storage {

/// Counts what goes wrong with storage, and tells the operator without flooding the log.
class incidents {
 public:
  incidents(const loop& owner, log::daemon_log& log, statistics& stats)
      : loop_{&owner}, log_{&log}, stats_{&stats} {}

  void timeout(std::string_view path);
  /// A request got 503 because a queue or a budget had no room for it.
  void refused(failure why, queue_id queue);
  void io_error(std::string_view path, int error);
  void no_root(const std::string& root, int error);
  /// `because` is static text.
  void hidden(std::string_view path, std::string_view because);
  void watch_refused(int error);

 private:
  static constexpr std::chrono::seconds quiet_period{5};

  const loop* loop_;
  log::daemon_log* log_;
  statistics* stats_;
  log::rate_limit timeouts_{quiet_period};
  log::rate_limit refusals_{quiet_period};
  log::rate_limit errors_{quiet_period};
  log::rate_limit forgetting_{std::chrono::minutes{1}};
  /// By reason, the paths told of in this minute.
  std::map<std::string_view, std::set<std::string, std::less<>>> hidden_;
  int last_refusal_ = 0;
};

}  // namespace loopserve::storage
