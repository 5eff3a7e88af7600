#include "server/admin/access_gate.hpp"

#include <sys/random.h>

#include <array>
#include <system_error>

#include <fmt/format.h>

#include "server/admin/urls.hpp"
#include "server/http/credentials.hpp"
#include "server/http/text.hpp"

namespace loopserve::admin {
namespace {

constexpr std::string_view cookie_prefix = "loopserve_admin_";

std::string random_secret() {
  std::array<unsigned char, 16> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error{errno, std::generic_category(), "getentropy"};
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// Empty if the request was made on this machine, for this machine.
std::string_view why_not_local(const http::request& asked) {
  if (!asked.peer.is_loopback()) return "this request is not from loopback";
  if (!asked[http::field::forwarding].empty()) return "this request came through a proxy";
  if (!has_loopback_host(asked)) return "this request's Host is not localhost";
  return {};
}

}  // namespace

access_gate::access_gate(access_options options, log::daemon_log& log)
    : options_{std::move(options)},
      log_{&log},
      session_{random_secret()},
      first_code_{random_secret()},
      code_{first_code_} {}

void access_gate::announce() const {
  if (uses_links()) log_link(first_code_);
}

void access_gate::log_link(const std::string& code) const {
  std::string address = options_.address;
  if (address.starts_with("0.0.0.0:") || address.starts_with("[::]:")) {
    address.replace(0, address.rfind(':'), "127.0.0.1");
  }
  log_->info(fmt::format("to see the live page, use this link once: http://{}/login?code={}",
                         address, code));
}

bool access_gate::has_token(const http::request& asked) const {
  if (options_.token.empty()) return false;
  std::string_view credentials = asked[http::field::authorization];
  const std::string_view scheme = http::take_until(credentials, ' ');
  credentials = http::trim(credentials);
  if (http::equals_lowercase(scheme, "bearer"))
    return http::same_secret(credentials, options_.token);
  const auto basic = http::parse_basic(asked[http::field::authorization]);
  return basic && http::same_secret(basic->password, options_.token);
}

bool access_gate::has_cookie(const http::request& asked) const {
  for (std::string_view cookies = asked[http::field::cookie]; !cookies.empty();) {
    std::string_view value = http::trim(http::take_until(cookies, ';'));
    const std::string_view cookie_name = http::take_until(value, '=');
    if (cookie_name.starts_with(cookie_prefix) && http::same_secret(value, session_)) return true;
  }
  return false;
}

std::optional<http::response> access_gate::refusal(const http::request& asked) const {
  const std::string_view reason = why_not_local(asked);
  if (reason.empty() || has_token(asked) || has_cookie(asked)) return std::nullopt;
  if (!options_.token.empty()) {
    return http::make_error(
        401,
        fmt::format("{}; send the token of --admin-token-file as `Authorization: Bearer TOKEN`, or "
                    "give it to the browser as the password, with any user name",
                    reason),
        {{"WWW-Authenticate", R"(Basic realm="loopserve admin", Bearer)"}});
  }
  return http::make_error(
      403, fmt::format("{}; {}, or start the daemon with --admin-token-file FILE", reason,
                       uses_links() ? "open the latest login link in the daemon's log"
                                    : "ask 127.0.0.1 directly"));
}

http::response access_gate::log_in(const http::request& asked) {
  std::vector<http::header> headers{{"Location", "./"}};
  // A HEAD comes from something that previews links, and must not use this one up.
  if (uses_links() && asked.method == http::method::get &&
      http::same_secret(query_parameter(asked, "code"), code_)) {
    code_ = random_secret();
    log_->info(asked.peer.to_string() + " used the login link");
    log_link(code_);
    // Cookies ignore ports, so the name tells apart the daemons of one host.
    headers.push_back({"Set-Cookie", fmt::format("{}{}={}; HttpOnly; SameSite=Lax", cookie_prefix,
                                                 host_port(asked), session_)});
  } else if (auto refused = refusal(asked)) {
    if (!uses_links()) return std::move(*refused);
    return http::make_error(403,
                            "this login link is used or wrong; the daemon's log has a new one");
  }
  return http::make_response(303, "text/plain; charset=utf-8", "", std::move(headers));
}

}  // namespace loopserve::admin
