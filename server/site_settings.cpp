#include "server/site_settings.hpp"

#include <fmt/format.h>

namespace loopserve {

site::rules site_rules_from(const config::settings& settings) {
  site::rules rules{.base = settings.base_path.empty() ? "" : settings.base_path.substr(1) + '/',
                    .listing = settings.listing,
                    .spa = settings.spa,
                    .clean_urls = settings.clean_urls,
                    .dotfiles = settings.dotfiles,
                    .compression = settings.compression,
                    .cors_origins = settings.cors,
                    .types = {settings.rules.types.begin(), settings.rules.types.end()}};
  for (const std::string& glob : settings.immutable) {
    // `public` would let a shared cache hand out what a password protects.
    const char* scope = settings.htpasswd.empty() ? "public" : "private";
    rules.headers.push_back(
        {glob, {{"Cache-Control", fmt::format("{}, max-age=31536000, immutable", scope)}}});
  }
  for (const auto& [glob, headers] : settings.rules.headers)
    rules.headers.push_back({glob, headers});
  for (const auto& [from, to, status] : settings.rules.redirects) {
    rules.redirects.push_back({from, to, status});
  }
  if (!settings.htpasswd.empty()) rules.passwords = site::read_password_file(settings.htpasswd);
  return rules;
}

std::vector<http::network> trusted_proxies_from(const config::settings& settings) {
  std::vector<http::network> networks;
  networks.reserve(settings.trusted_proxies.size());
  for (const auto& [address, prefix] : settings.trusted_proxies) {
    const bool is_v6 = address.find(':') != std::string::npos;
    networks.push_back({http::parse_address(address).value(), is_v6 ? prefix : prefix + 96});
  }
  return networks;
}

}  // namespace loopserve
