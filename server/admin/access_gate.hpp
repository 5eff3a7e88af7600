#pragma once

#include <optional>
#include <string>

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/log/daemon_log.hpp"

namespace loopserve::admin {

struct access_options {
  std::string token;    ///< empty if there is none
  std::string address;  ///< the admin port's `ADDR:PORT`
  bool loopback_only = true;
};

/// Decides who may see the pages that show paths and stacks. For the admin thread.
class access_gate {
 public:
  access_gate(access_options options, log::daemon_log& log);

  /// Logs the first login link, if that is the way in. Any thread.
  void announce() const;

  /// Empty if the request may pass.
  std::optional<http::response> refusal(const http::request& asked) const;
  /// Trades the code of a login link for a cookie, and logs the next link.
  http::response log_in(const http::request& asked);

 private:
  bool uses_links() const { return options_.token.empty() && !options_.loopback_only; }
  void log_link(const std::string& code) const;
  bool has_token(const http::request& asked) const;
  bool has_cookie(const http::request& asked) const;

  const access_options options_;
  log::daemon_log* log_;
  const std::string session_;
  const std::string first_code_;
  std::string code_;
};

}  // namespace loopserve::admin
