#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace loopserve::http {

struct credentials {
  std::string user;
  std::string password;
};

/// From the value of an Authorization header of the Basic scheme.
std::optional<credentials> parse_basic(std::string_view authorization);

/// Its time depends only on the length of the guess. An empty secret matches nothing.
bool same_secret(std::string_view guess, std::string_view secret);

}  // namespace loopserve::http
