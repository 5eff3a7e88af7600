#include "server/site/rules.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "server/http/target.hpp"
#include "server/http/text.hpp"
#include "server/site/cors.hpp"

namespace loopserve::site {
namespace {

bool steers_caches(std::string_view lowercase_name) {
  return lowercase_name.ends_with("cache-control") || lowercase_name == "expires" ||
         lowercase_name == "surrogate-control";
}

void set_header(http::header_list& list, std::string_view name, const std::string& value,
                caching who) {
  const std::string lower = http::lowercase(name);
  // Such a response is not the file that the rule is about, so it does not have its type either.
  if (who == caching::ours &&
      (steers_caches(lower) || lower == "content-type" || lower == "content-disposition")) {
    return;
  }
  const auto same = [&lower](const http::header& each) {
    return http::equals_lowercase(each.name, lower);
  };
  if (lower != "vary") {  // which adds to ours, since negotiation depends on that
    std::erase_if(list.general, same);
    std::erase_if(list.content, same);
  }
  if (value.empty()) return;
  (lower == "content-type" ? list.content : list.general).push_back({name, value});
}

http::response redirect(unsigned status, std::string location) {
  return http::make_error(status, "see Location", {{"Location", std::move(location)}});
}

}  // namespace

void apply_header_rules(const std::shared_ptr<const rules>& in_force, std::string_view path,
                        caching who, http::header_list& list) {
  add_shared_cors_headers(*in_force, list);
  list.names_owner = in_force;
  if (in_force->headers.empty()) return;
  const std::string whole = '/' + std::string{path};
  for (const header_rule& rule : in_force->headers) {
    if (::fnmatch(rule.glob.c_str(), whole.c_str(), 0) != 0) continue;
    for (const auto& [name, value] : rule.headers) set_header(list, name, value, who);
  }
}

std::optional<http::response> find_redirect(const rules& in_force, std::string_view path,
                                            std::string_view query) {
  for (const redirect_rule& rule : in_force.redirects) {
    std::string_view from = std::string_view{rule.from}.substr(1);
    const bool is_prefix = from.ends_with('*');
    if (is_prefix) from.remove_suffix(1);
    if (is_prefix ? !path.starts_with(from) : path != from) continue;

    std::string location = rule.to;
    if (is_prefix && location.ends_with('*')) {
      location.replace(location.size() - 1, 1, http::encode_path(path.substr(from.size())));
    }
    if (location.starts_with('/')) location.insert(1, http::encode_path(in_force.base));
    if (location.find('?') == std::string::npos) {
      location.insert(std::min(location.find('#'), location.size()), query);
    }
    return redirect(rule.status, std::move(location));
  }
  return std::nullopt;
}

http::response redirect_to_folder(std::string_view path, std::string_view query) {
  return redirect(301, '/' + http::encode_path(path) + '/' + std::string{query});
}

}  // namespace loopserve::site
