#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace loopserve::config {

struct endpoint {
  std::string address;     ///< Numeric IPv4 or IPv6, without brackets.
  std::uint16_t port = 0;  ///< 0 asks for any free port.

  bool operator==(const endpoint&) const = default;
};

/// `127.0.0.1:8080`, or `[::1]:8080`.
std::string to_string(const endpoint& where);

struct network {
  std::string address;  ///< Numeric IPv4 or IPv6.
  unsigned prefix = 0;

  bool operator==(const network&) const = default;
};

struct header_rule {
  std::string glob;
  std::vector<std::pair<std::string, std::string>> headers;

  bool operator==(const header_rule&) const = default;
};

struct redirect_rule {
  std::string from;
  std::string to;
  unsigned status = 301;

  bool operator==(const redirect_rule&) const = default;
};

/// The tables of the config file.
struct site_rules {
  std::vector<header_rule> headers;
  std::vector<redirect_rule> redirects;
  std::map<std::string, std::string> types;

  bool operator==(const site_rules&) const = default;
};

inline constexpr std::uint64_t least_memory_limit = std::uint64_t{48} << 20U;

enum class access_log_format { json, combined, off };
enum class log_level { debug, info, warn, error };

/// Every setting, with its default. Each member but `rules` has a row in table.cpp, which describes
/// it.
struct settings {
  std::filesystem::path root;
  std::filesystem::path config;
  endpoint listen{"127.0.0.1", 8080};
  endpoint admin_listen{"127.0.0.1", 9464};
  std::filesystem::path admin_token_file;
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  bool reuse_port = false;
  std::string health_path;
  bool listing = false;
  bool spa = false;
  bool clean_urls = false;
  bool dotfiles = false;
  bool compression = true;
  std::string base_path;  ///< Empty, or like `/docs`.
  std::vector<std::string> immutable;
  std::vector<std::string> cors;
  std::filesystem::path htpasswd;
  std::vector<network> trusted_proxies;
  std::vector<std::filesystem::path> allow_links_to;
  site_rules rules;
  bool server_timing = false;
  access_log_format access_log = access_log_format::json;
  loopserve::config::log_level log_level = loopserve::config::log_level::info;
  std::uint64_t memory_limit = 0;     ///< 0: as the system allows.
  std::uint64_t max_connections = 0;  ///< The same.
  std::chrono::milliseconds overload_delay{250};
  std::uint64_t cache_size = std::uint64_t{256} << 20U;
  std::chrono::milliseconds disk_timeout = std::chrono::seconds{10};
  std::chrono::milliseconds head_timeout = std::chrono::seconds{10};
  std::chrono::milliseconds idle_timeout = std::chrono::seconds{75};
  std::chrono::milliseconds send_timeout = std::chrono::seconds{60};
  std::chrono::milliseconds stall_threshold{25};
  std::chrono::milliseconds unhealthy_after = std::chrono::seconds{2};
  bool drills = false;
  std::chrono::milliseconds shutdown_delay = std::chrono::seconds{0};
  std::chrono::milliseconds shutdown_grace = std::chrono::seconds{25};

  bool operator==(const settings&) const = default;
};

}  // namespace loopserve::config
