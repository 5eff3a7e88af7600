#pragma once

#include <functional>
#include <memory>

#include <loopserve/loop.hpp>

#include "config/settings.hpp"
#include "server/log/daemon_log.hpp"
#include "server/site/site.hpp"

namespace loopserve {

/// Reads the flags, the variables and the config file again. Blocks. Throws.
using settings_source = std::function<config::settings()>;

/// Gives a site new rules and passwords, read on the pool. If they are bad, the old ones stay.
class reloader {
 public:
  reloader(loop& owner, site::site& target, log::daemon_log& log, config::settings running,
           settings_source source);

  /// On the loop.
  void reload();

 private:
  class reading;

  void finish(reading& ended);

  loop* loop_;
  site::site* site_;
  log::daemon_log* log_;
  config::settings running_;
  settings_source source_;
  std::shared_ptr<job> latest_;
};

}  // namespace loopserve
