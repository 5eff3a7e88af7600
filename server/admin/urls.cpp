#include "server/admin/urls.hpp"

#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "server/http/target.hpp"
#include "server/http/text.hpp"

namespace loopserve::admin {

std::string query_parameter(const http::request& asked, std::string_view key) {
  const auto url = boost::urls::parse_relative_ref(http::split_target(asked.target).query);
  if (!url) return {};
  for (const auto& parameter : url->params()) {
    if (parameter.key == key) return parameter.value;
  }
  return {};
}

bool has_loopback_host(const http::request& asked) {
  const auto host = boost::urls::parse_authority(asked[http::field::host]);
  if (!host) return false;
  switch (host->host_type()) {
    case boost::urls::host_type::ipv4:
      return host->host_ipv4_address().to_bytes()[0] == 127;
    case boost::urls::host_type::ipv6:
      return host->host_ipv6_address().is_loopback();
    default:
      return http::equals_lowercase(host->host(), "localhost");
  }
}

std::string host_port(const http::request& asked) {
  const auto host = boost::urls::parse_authority(asked[http::field::host]);
  return host ? std::string{host->port()} : std::string{};
}

bool has_foreign_origin(const http::request& asked) {
  if (asked[http::field::origin].empty()) return false;
  const auto origin = boost::urls::parse_uri(asked[http::field::origin]);
  return !origin || std::string_view{origin->encoded_authority()} != asked[http::field::host];
}

}  // namespace loopserve::admin
