#include "server/site/cors.hpp"

#include <algorithm>

namespace loopserve::site {
namespace {

bool allows_any(const rules& in_force) {
  return std::ranges::find(in_force.cors_origins, std::string_view{"*"}) !=
         in_force.cors_origins.end();
}

bool is_listed(const rules& in_force, std::string_view origin) {
  return std::ranges::find(in_force.cors_origins, origin) != in_force.cors_origins.end();
}

}  // namespace

void add_shared_cors_headers(const rules& in_force, http::header_list& list) {
  if (in_force.cors_origins.empty()) return;
  if (allows_any(in_force)) {
    list.general.push_back({"Access-Control-Allow-Origin", "*"});
  } else {
    // Also without an Origin, or a cache would hand a script the copy that does not allow it.
    list.general.push_back({"Vary", "Origin"});
    if (in_force.passwords) list.general.push_back({"Access-Control-Allow-Credentials", "true"});
  }
  list.general.push_back(
      {"Access-Control-Expose-Headers", "Accept-Ranges, Content-Encoding, Content-Range, ETag"});
}

void allow_origin(const rules& in_force, const http::request& asked, http::response& answer) {
  const std::string_view origin = asked[http::field::origin];
  if (!origin.empty() && is_listed(in_force, origin) && !allows_any(in_force)) {
    answer.add_extra("Access-Control-Allow-Origin", "{}", origin);
  }
}

http::response describe_options(const rules& in_force, const http::request& asked) {
  http::header_list list{.general = {{"Allow", std::string{allowed_methods}}}};
  if (!asked[http::field::preflight_method].empty() &&
      (allows_any(in_force) || is_listed(in_force, asked[http::field::origin]))) {
    list.general.push_back({"Access-Control-Allow-Methods", std::string{allowed_methods}});
    list.general.push_back({"Access-Control-Max-Age", "7200"});
    if (const std::string_view wanted = asked[http::field::preflight_headers]; !wanted.empty()) {
      list.general.push_back({"Access-Control-Allow-Headers", std::string{wanted}});
    }
  }
  return {.status = 204, .headers = std::make_shared<http::header_list>(std::move(list))};
}

}  // namespace loopserve::site
