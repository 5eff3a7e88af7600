#include "server/reloader.hpp"

#include <fmt/format.h>

#include "config/command_line.hpp"
#include "server/site_settings.hpp"

namespace loopserve {

class reloader::reading final : public job {
 public:
  explicit reading(reloader& parent)
      : parent_{&parent}, running_{parent.running_}, source_{parent.source_} {}

  void work() override {
    try {
      config::settings fresh = source_();
      left_for_restart = config::changes_needing_restart(running_, fresh);
      // Only the file named at start-up is kept from being served.
      fresh.htpasswd = running_.htpasswd;
      rules = site_rules_from(fresh);
    } catch (const std::exception& failure) {
      problem = failure.what();
    }
  }

  void done() override { parent_->finish(*this); }

  site::rules rules;
  std::vector<std::string> left_for_restart;
  std::string problem;

 private:
  reloader* parent_;
  config::settings running_;
  settings_source source_;
};

reloader::reloader(loop& owner, site::site& target, log::daemon_log& log, config::settings running,
                   settings_source source)
    : loop_{&owner},
      site_{&target},
      log_{&log},
      running_{std::move(running)},
      source_{std::move(source)} {}

void reloader::reload() {
  if (latest_) loop_->pool().cancel(*latest_);  // or it might finish last, with older contents
  latest_ = std::make_shared<reading>(*this);
  loop_->pool().submit(thread_pool::other_queue, "reload", latest_,
                       {.referenced = false, .bounded = false});
}

void reloader::finish(reading& ended) {
  if (!ended.problem.empty()) {
    return log_->error("SIGHUP: keeping the old settings: " + ended.problem);
  }
  site_->use(std::move(ended.rules));
  if (!ended.left_for_restart.empty()) {
    log_->warn(fmt::format("SIGHUP: the change to {} has no effect until a restart",
                           fmt::join(ended.left_for_restart, ", ")));
  }
  log_->info("SIGHUP: reloaded the rules and passwords");
}

}  // namespace loopserve
