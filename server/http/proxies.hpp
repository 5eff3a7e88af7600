#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/http/request.hpp"

namespace loopserve::http {

/// A range of addresses.
struct network {
  peer_address base;
  unsigned prefix = 128;  ///< in bits of the IPv6 form

  bool contains(const peer_address& address) const;
};

/// Reads an IPv4 or IPv6 address, which may have brackets and a port.
std::optional<peer_address> parse_address(std::string_view text);

/// The peer; or, if that is a trusted proxy, the last address in X-Forwarded-For that is not one.
/// Anything before that is the client's own claim.
peer_address client_of(const request& asked, const std::vector<network>& trusted);

}  // namespace loopserve::http
