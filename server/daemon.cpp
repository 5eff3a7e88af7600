#include "server/daemon.hpp"

#include <unistd.h>

#include <csignal>
#include <optional>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include <loopserve/metrics/loop_metrics.hpp>
#include <loopserve/metrics/process.hpp>

#include "server/admin/admin_thread.hpp"
#include "server/admin/diagnostics.hpp"
#include "server/admin/endpoints.hpp"
#include "server/admin/token_file.hpp"
#include "server/base/errors.hpp"
#include "server/log/access_log.hpp"
#include "server/reloader.hpp"
#include "server/shares.hpp"
#include "server/shutdown.hpp"
#include "server/site/site.hpp"
#include "server/site_settings.hpp"
#include "server/storage/root_monitor.hpp"
#include "server/storage_settings.hpp"
#include "server/take_vitals.hpp"
#include "server/transport/certificate_watcher.hpp"
#include "server/transport/server.hpp"

namespace loopserve {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<log::access_log> make_access_log(const config::settings& settings) {
  const config::access_log_format format = settings.access_log;
  if (format == config::access_log_format::off) return nullptr;
  const bool json = format == config::access_log_format::json;
  return std::make_unique<log::access_log>(
      STDOUT_FILENO, json ? log::access_format::json : log::access_format::combined,
      trusted_proxies_from(settings));
}

log::level level_of(config::log_level level) {
  constexpr std::array levels{log::level::debug, log::level::info, log::level::warn,
                              log::level::error};
  return levels[static_cast<std::size_t>(level)];
}

transport::listening_socket listen_at(const config::endpoint& where, std::string_view flag,
                                      bool reuse_port) {
  return transport::listen_on(
      {.address = where.address, .port = where.port, .setting = flag, .reuse_port = reuse_port});
}

/// Owns every part, in the order in which they depend on each other.
class daemon_parts {
 public:
  daemon_parts(const config::settings& settings, settings_source reread)
      : settings_{settings},
        shares_{settings, allowance::of_this_process()},
        root_{absolute_root(settings)},
        socket_{listen_at(settings.listen, "--listen", settings.reuse_port)},
        admin_socket_{listen_at(settings.admin_listen, "--admin-listen", false)},
        log_{STDERR_FILENO, level_of(settings.log_level)},
        access_log_{make_access_log(settings)},
        loop_{context_, {.observer = &loop_metrics_, .pool = pool_settings()}},
        diagnostics_{loop_, loop_metrics_, log_, diagnostics_settings()},
        store_{loop_,
               log_,
               {.root = root_,
                .cache_size = shares_.cache,
                .disk_timeout = settings.disk_timeout,
                .secrets = secret_paths(settings),
                .link_targets = link_targets(settings),
                .work_memory = shares_.work,
                .most_open_files = shares_.open_files,
                .overload_delay = settings.overload_delay}},
        site_{loop_, store_, site_rules_from(settings), trusted_proxies_from(settings)},
        reloader_{loop_, site_, log_, settings, std::move(reread)},
        mirror_{settings.health_path, readiness_, site_},
        certificates_{watch_certificate()},
        server_{loop_, front_handler(), log_, server_settings()},
        shutdown_{loop_,
                  server_,
                  readiness_,
                  log_,
                  {settings.shutdown_delay, settings.shutdown_grace, access_log_.get()}},
        gate_{{.token = admin::read_token(settings.admin_token_file),
               .address = admin_socket_.address,
               .loopback_only = admin_socket_.loopback_only},
              log_},
        endpoints_{{.collect = [this](metrics::families& out) { collect(out); },
                    .readiness = &readiness_,
                    .gate = &gate_,
                    .inside = &diagnostics_}},
        admin_{std::move(admin_socket_.fd), endpoints_, log_, shares_.admin,
               [this](int signal) { on_signal(signal); }} {}

  void run() {
    server_.listen(std::move(socket_.fd));
    if (instruments_enabled) diagnostics_.schedule_rounds(admin_.events());
    admin_.start();
    slow_root_ = loop_.set_timeout(1s, named("startup", [this] { on_slow_root(); }));
    slow_root_.unref();
    const storage::root_monitor monitor{loop_, store_, root_,
                                        [this](int error) { on_root(error); }};
    loop_.run();
    if (root_error_ != 0) throw startup_error{storage::explain_root_error(root_, root_error_)};
    shutdown_.finish();
  }

 private:
  pool_options pool_settings() {
    return {.stuck_after = settings_.disk_timeout,
            .on_stuck =
                [this](const stuck_job& stuck) {
                  log_.warn(fmt::format(
                      "a thread is stuck: {} of /{} on mount {} has taken {:.1f} s",
                      stuck.op.view(), stuck.subject, stuck.queue, to_seconds(stuck.duration)));
                },
            .total_threads = shares_.threads,
            .keep_first_threads = true};
  }

  admin::diagnostics_options diagnostics_settings() {
    return {.stall_threshold = settings_.stall_threshold,
            .unhealthy_after = settings_.unhealthy_after,
            .drills = settings_.drills,
            .take_vitals = [this](admin::vitals& reading) { take_all_vitals(reading); }};
  }

  http::handler& front_handler() {
    if (settings_.health_path.empty()) return site_;
    return mirror_;
  }

  std::unique_ptr<transport::certificate_watcher> watch_certificate() {
    if (settings_.tls_cert.empty()) return nullptr;
    return std::make_unique<transport::certificate_watcher>(
        loop_, log_, transport::tls_files{settings_.tls_cert, settings_.tls_key});
  }

  transport::server_options server_settings() {
    transport::server_options options{.limits = shares_.serving,
                                      .warns_at_limits = true,
                                      .server_timing = settings_.server_timing,
                                      .plain_http2 = true,
                                      .certificates = certificates_.get()};
    if (access_log_) options.observers.push_back(access_log_.get());
    if (instruments_enabled) options.observers.push_back(&diagnostics_.request_observer());
    return options;
  }

  // Nothing is logged until the root has answered or is slow, so that a mistake is one line.
  void announce_admin() {
    log_.info("admin on http://" + admin_socket_.address);
    gate_.announce();
    for (const std::string& warning : shares_.warnings) log_.warn(warning);
    log_.debug("limits: " + shares_.describe());
  }

  void on_slow_root() {
    announce_admin();
    log_.warn(root_ + " is not answering; waiting for its storage, with /readyz failing");
  }

  void on_root(int error) {
    if (!readiness_.root_opened) return on_first_root(error);
    const bool dead = storage::is_dead_mount(error);
    if (readiness_.mount_dead.exchange(dead) == dead) return;
    if (dead) return log_.error(storage::explain_root_error(root_, error));
    log_.info("the mount of " + root_ + " is back");
  }

  void on_first_root(int error) {
    root_error_ = error;
    if (error != 0) return loop_.stop();
    if (slow_root_.cancel()) announce_admin();
    readiness_.root_opened = true;
    if (certificates_) certificates_->announce();
    log_.info(fmt::format("serving {} on {}://{}", root_, certificates_ ? "https" : "http",
                          socket_.address));
  }

  /// On the admin thread.
  void on_signal(int signal) {
    if (signal == SIGHUP) return boost::asio::post(context_, [this] { reloader_.reload(); });
    shutdown_.on_signal(signal, admin_.events());
  }

  std::uint64_t dropped_access_lines() const { return access_log_ ? access_log_->dropped() : 0; }

  /// On the admin thread.
  void take_all_vitals(admin::vitals& reading) const {
    take_vitals(server_.figures(), reading);
    take_vitals(store_.figures(), reading);
    reading.dropped_access_lines = dropped_access_lines();
    reading.dropped_daemon_lines = log_.dropped();
  }

  /// On the admin thread.
  void collect(metrics::families& out) const {
    out.gauge("build_info", "Always 1; the label is the version.", {{"version", LOOPSERVE_VERSION}},
              1);
    out.gauge("memory_limit_bytes", "The bound on all memory, socket buffers included.", {},
              static_cast<double>(shares_.memory));
    server_.figures().collect(out);
    server_.figures().collect_limits(out, "main");
    admin_.figures().collect_limits(out, "admin");
    if (certificates_) certificates_->collect(out);
    store_.figures().collect(out);
    for (const auto& [which, lines] :
         {std::pair{"access", dropped_access_lines()}, {"daemon", log_.dropped()}}) {
      out.counter("log_dropped_lines_total", "Lines lost because their reader was slow or gone.",
                  {{"log", which}}, static_cast<double>(lines));
    }
    diagnostics_.collect(out);
    out.merge(loop_metrics_.Collect());
    out.merge(metrics::process_metrics{}.Collect());
  }

  const config::settings settings_;
  const shares shares_;
  const std::string root_;
  transport::listening_socket socket_;
  transport::listening_socket admin_socket_;
  log::daemon_log log_;
  std::unique_ptr<log::access_log> access_log_;
  metrics::loop_metrics loop_metrics_;
  boost::asio::io_context context_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  loop loop_;
  admin::diagnostics diagnostics_;
  storage::store store_;
  site::site site_;
  reloader reloader_;
  admin::readiness_state readiness_;
  admin::readiness_mirror mirror_;
  std::unique_ptr<transport::certificate_watcher> certificates_;
  transport::server server_;
  shutdown_sequence shutdown_;
  admin::access_gate gate_;
  admin::endpoints endpoints_;
  timer slow_root_;
  int root_error_ = 0;
  admin::admin_thread admin_;
};

}  // namespace

void serve(const config::settings& settings, settings_source reread) {
  admin::reserve_signals();
  std::make_unique<daemon_parts>(settings, std::move(reread))->run();
}

}  // namespace loopserve
