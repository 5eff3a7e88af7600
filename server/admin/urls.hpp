#pragma once

#include <string>
#include <string_view>

#include "server/http/request.hpp"

namespace loopserve::admin {

/// Decoded. Empty if the parameter is absent or the query is malformed.
std::string query_parameter(const http::request& asked, std::string_view key);

/// Whether the Host is `localhost` or a loopback address. A page that has pointed its own name at
/// 127.0.0.1 still sends that name.
bool has_loopback_host(const http::request& asked);

/// The digits of the Host's port, if it has one.
std::string host_port(const http::request& asked);

/// Whether a browser sent the request for a page from somewhere else.
bool has_foreign_origin(const http::request& asked);

}  // namespace loopserve::admin
