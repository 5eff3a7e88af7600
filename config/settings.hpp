#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>

namespace loopserve::config {

struct endpoint {
  std::string address;     ///< Numeric IPv4 or IPv6, without brackets.
  std::uint16_t port = 0;  ///< 0 asks for any free port.

  bool operator==(const endpoint&) const = default;
};

/// `127.0.0.1:8080`, or `[::1]:8080`.
std::string to_string(const endpoint& where);

enum class access_log_format { json, combined, off };
enum class log_level { debug, info, warn, error };

/// Every setting, with its default. Each member has a row in table.cpp, which describes it.
struct settings {
  std::filesystem::path root;
  std::filesystem::path config;
  endpoint listen{"127.0.0.1", 8080};
  endpoint admin_listen{"127.0.0.1", 9464};
  std::filesystem::path admin_token_file;
  bool reuse_port = false;
  std::string health_path;
  bool server_timing = false;
  access_log_format access_log = access_log_format::json;
  loopserve::config::log_level log_level = loopserve::config::log_level::info;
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
