#include "config/table.hpp"

#include <algorithm>
#include <array>

#include "config/text.hpp"

namespace loopserve::config {
namespace {

template <class Member, class Value>
binding field(Member settings::* member, const Value& value) {
  return {
      .kind = Value::kind,
      .placeholder = value.placeholder,
      .set = [=](settings& into, std::string_view text) { into.*member = value.parse(text); },
      .get = [=](const settings& from) { return value.format(from.*member); },
  };
}

}  // namespace

std::span<const setting> all_settings() {
  // clang-format off
  static const std::vector<setting> rows{
      {root_key, field(&settings::root, path_value{"DIR"}),
       "The directory to serve.", {"dir", "directory", "path"}},
      {config_key, field(&settings::config, path_value{}),
       "A TOML file of settings."},
      {"listen", field(&settings::listen, endpoint_value{}),
       "Where files are served.", {"port", "host", "address", "bind"}},
      {"admin_listen", field(&settings::admin_listen, endpoint_value{}),
       "Where metrics and health checks are served.", {"admin_port", "metrics_port"}},
      {"admin_token_file", field(&settings::admin_token_file, path_value{}),
       "A file with the token that opens the debug pages to other hosts.", {"admin_token", "token"}},
      {"reuse_port", field(&settings::reuse_port, switch_value{}),
       "Let several processes listen on one port. Each needs an admin port of its own."},
      {"health_path", field(&settings::health_path, url_path_value{}),
       "A path on the serving port that answers as /readyz does."},
      {"server_timing", field(&settings::server_timing, switch_value{}),
       "Tell clients, in a Server-Timing header, what each response waited for."},
      {"access_log",
       field(&settings::access_log, choice_value<access_log_format>{"json", "combined", "off"}),
       "The format of the access log, which goes to stdout."},
      {"log_level",
       field(&settings::log_level, choice_value<log_level>{"debug", "info", "warn", "error"}),
       "The least severe message in the daemon's own log, which goes to stderr.", {"verbose"}},
      {"cache_size", field(&settings::cache_size, size_value{}),
       "Memory for cached files; 0 caches none. Unless set, at most a quarter of the cgroup's "
       "memory limit."},
      {"disk_timeout", field(&settings::disk_timeout, timeout_value{}),
       "How long a request waits for storage before it gets a 503."},
      {"head_timeout", field(&settings::head_timeout, timeout_value{}),
       "How long a client may take to send a request's line and headers."},
      {"idle_timeout", field(&settings::idle_timeout, timeout_value{}),
       "How long a connection stays open between requests.", {"keepalive_timeout"}},
      {"send_timeout", field(&settings::send_timeout, timeout_value{}),
       "How long a client may go without reading any of a response."},
      {"stall_threshold", field(&settings::stall_threshold, timeout_value{}),
       "How long the loop may go without looking for events before that is recorded as a stall."},
      {"unhealthy_after", field(&settings::unhealthy_after, timeout_value{}),
       "How long a stall lasts before /healthz fails."},
      {"drills", field(&settings::drills, switch_value{}),
       "Let POST /debug/drill stall the loop on purpose, to try out alerts."},
      {"shutdown_delay", field(&settings::shutdown_delay, duration_value{}),
       "How long service goes on after SIGTERM, with /readyz failing, so that balancers notice."},
      {"shutdown_grace", field(&settings::shutdown_grace, duration_value{}),
       "How long requests in progress then get to finish."},
  };
  // clang-format on
  return rows;
}

std::span<const subcommand> all_subcommands() {
  static constexpr auto rows = std::to_array<subcommand>({
      {"", command::serve, true, "Serve DIR over HTTP."},
      {"check", command::check, true, "Validate the settings, print those in effect and exit."},
      {"health", command::health, false,
       "Ask the daemon at --admin-listen whether it is alive and ready. Exits 0 if so, or else 1."},
      {"doctor", command::doctor, false,
       "Ask it what went wrong in the last minute. Exits 0 if nothing did, 1 with findings, and 3 "
       "if it could not be asked.",
       true},
      {"stalls", command::stalls, false,
       "Print its recent stalls with their stacks: as text on a terminal, or else as JSON.", true},
      {"trace", command::trace, false,
       "Print its recent turns and pool jobs, as a trace for ui.perfetto.dev."},
  });
  return rows;
}

std::string setting::flag() const {
  auto name = "--" + std::string{key};
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string setting::variable() const { return std::string{variable_prefix} + to_upper(key); }

const setting* find_setting(std::string_view key) {
  const auto rows = all_settings();
  const auto found = std::ranges::find(rows, key, &setting::key);
  return found == rows.end() ? nullptr : &*found;
}

const setting* nearest_setting(std::string_view name) {
  auto key = to_lower(name);
  std::ranges::replace(key, '-', '_');

  const setting* nearest = nullptr;
  std::size_t too_far = std::max<std::size_t>(key.size() / 3, 2) + 1;
  for (const auto& row : all_settings()) {
    if (std::ranges::count(row.known_elsewhere_as, key) != 0) return &row;
    if (const auto distance = edit_distance(key, row.key); distance < too_far) {
      too_far = distance;
      nearest = &row;
    }
  }
  return nearest;
}

}  // namespace loopserve::config
