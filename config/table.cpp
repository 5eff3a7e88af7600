#include "config/table.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "config/text.hpp"

namespace loopserve::config {
namespace {

template <class Value>
auto parse_in(const std::filesystem::path& folder, const Value& value, std::string_view text) {
  auto parsed = value.parse(text);
  if constexpr (Value::kind == value_kind::path) {
    if (!parsed.empty()) parsed = folder / parsed;
  }
  return parsed;
}

template <class Member, class Value>
binding field(Member settings::* member, const Value& value) {
  const auto set = [=](settings& into, std::string_view text, const std::filesystem::path& folder) {
    into.*member = parse_in(folder, value, text);
  };
  return {
      .kind = Value::kind,
      .placeholder = value.placeholder,
      .set = set,
      .get = [=](const settings& from) { return value.format(from.*member); },
  };
}

template <class Item, class Value>
binding list(std::vector<Item> settings::* member, const Value& value) {
  const auto set = [=](settings& into, std::string_view text, const std::filesystem::path& folder) {
    std::istringstream items{std::string{text}};
    for (std::string item; std::getline(items, item, ',');) {
      if (!trim(item).empty()) (into.*member).push_back(parse_in(folder, value, trim(item)));
    }
  };
  const auto get = [=](const settings& from) {
    std::string text;
    for (const Item& item : from.*member) text += (text.empty() ? "" : ",") + value.format(item);
    return text;
  };
  return {.kind = Value::kind,
          .placeholder = value.placeholder + ",...",
          .set = set,
          .get = get,
          .clear = [=](settings& into) { (into.*member).clear(); }};
}

// clang-format off
std::vector<setting> serving_settings() {
  return {
      {root_key, field(&settings::root, path_value{"DIR"}),
       "The directory to serve.", {"d", "dir", "directory", "path"}},
      {config_key, field(&settings::config, path_value{}),
       "A TOML file of settings."},
      {"listen", field(&settings::listen, endpoint_value{}),
       "Where files are served.", {"p", "port", "host", "address", "bind"}},
      {"admin_listen", field(&settings::admin_listen, endpoint_value{}),
       "Where metrics and health checks are served.", {"admin_port", "metrics_port"}},
      {"admin_token_file", field(&settings::admin_token_file, path_value{}),
       "A file with the token that opens the debug pages to other hosts.", {"admin_token", "token"}},
      {"tls_cert", field(&settings::tls_cert, path_value{}),
       "A PEM certificate and its chain, which makes --listen speak TLS. Reloaded when it changes.",
       {"tls", "ssl", "https", "cert", "certificate", "ssl_cert", "ssl_certificate"}},
      {"tls_key", field(&settings::tls_key, path_value{}),
       "The certificate's private key, in PEM and with no passphrase.", {"key", "ssl_key"}},
      {"reuse_port", field(&settings::reuse_port, switch_value{}),
       "Let several processes listen on one port. Each needs an admin port of its own."},
      {"health_path", field(&settings::health_path, url_path_value{}),
       "A path on the serving port that answers as /readyz does."},
      {"listing", field(&settings::listing, switch_value{}),
       "List folders that have no index.html.", {"autoindex", "browse"}},
      {"spa", field(&settings::spa, switch_value{}),
       "Answer page navigations that match no file with /index.html.", {"fallback", "try_files"}},
      {"clean_urls", field(&settings::clean_urls, switch_value{}),
       "Serve about.html at /about too."},
      {"base_path", field(&settings::base_path, base_path_value{}),
       "Serve DIR below this path, such as /docs.", {"prefix", "base"}},
      {"compression", field(&settings::compression, switch_value{}),
       "Send text as zstd, brotli or gzip. Turn it off with --compression=false.", {"gzip"}},
      {"immutable", list(&settings::immutable, glob_value{}),
       "Files that browsers may keep for a year without asking, such as '/assets/*'."},
      {"cors", list(&settings::cors, origin_value{}),
       "Origins whose scripts may read the files, or '*' for all."},
      {"htpasswd", field(&settings::htpasswd, path_value{}),
       "Ask every client for a name and password from this file.", {"auth", "auth_basic"}},
      {"trusted_proxies", list(&settings::trusted_proxies, network_value{}),
       "Proxies whose X-Forwarded-For is believed."},
      {"dotfiles", field(&settings::dotfiles, switch_value{}),
       "Serve names that start with a dot.", {"hidden"}},
      {"allow_links_to", list(&settings::allow_links_to, path_value{"DIR"}),
       "Folders outside the root that links may lead to.", {"follow_symlinks"}},
      {"server_timing", field(&settings::server_timing, switch_value{}),
       "Tell clients, in a Server-Timing header, what each response waited for."},
      {"access_log",
       field(&settings::access_log, choice_value<access_log_format>{"json", "combined", "off"}),
       "The format of the access log, which goes to stdout."},
      {"log_level",
       field(&settings::log_level, choice_value<log_level>{"debug", "info", "warn", "error"}),
       "The least severe message in the daemon's own log, which goes to stderr.", {"verbose"}},
  };
}

std::vector<setting> running_settings() {
  return {
      {"memory_limit", field(&settings::memory_limit, size_value{}),
       "The most memory to use, socket buffers included. 0 is the cgroup's limit, or else half of "
       "the machine's memory.", {"max_memory"}},
      {"max_connections", field(&settings::max_connections, count_value{}),
       "The most connections to serve at once. 0 is as many as the descriptor limit allows.",
       {"worker_connections", "max_clients"}},
      {"overload_delay", field(&settings::overload_delay, duration_value{}),
       "How long requests may keep queueing before costly ones get a 503; 0 for no limit."},
      {"cache_size", field(&settings::cache_size, size_value{}),
       "Memory for cached files; 0 caches none. Unless set, at most a quarter of the memory "
       "limit."},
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
}
// clang-format on

}  // namespace

std::span<const setting> all_settings() {
  static const std::vector<setting> rows = [] {
    std::vector<setting> all = serving_settings();
    std::ranges::move(running_settings(), std::back_inserter(all));
    return all;
  }();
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

bool setting::reloads() const {
  constexpr auto keys =
      std::to_array<std::string_view>({"listing", "spa", "clean_urls", "base_path", "compression",
                                       "immutable", "cors", "dotfiles"});
  return std::ranges::count(keys, key) != 0;
}

std::string setting::flag() const {
  auto name = "--" + std::string{key};
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string setting::usage() const { return std::string{trim(flag() + ' ' + value.placeholder)}; }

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
  // Two edits would turn any very short name into another.
  std::size_t too_far = key.size() < 4 ? 2 : std::max<std::size_t>(key.size() / 3, 2) + 1;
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
