#pragma once

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/site/rules.hpp"

namespace loopserve::site {

/// The CORS headers that do not depend on the request.
void add_shared_cors_headers(const rules& in_force, http::header_list& list);

/// Names the request's origin, if it is one of those allowed. Allocates nothing.
void allow_origin(const rules& in_force, const http::request& asked, http::response& answer);

/// The answer to OPTIONS, which may be a preflight.
http::response describe_options(const rules& in_force, const http::request& asked);

inline constexpr std::string_view allowed_methods = "GET, HEAD, OPTIONS";

}  // namespace loopserve::site
