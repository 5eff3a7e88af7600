#include "server/http/credentials.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include "server/http/text.hpp"

namespace loopserve::http {

std::optional<credentials> parse_basic(std::string_view authorization) {
  namespace base64 = boost::beast::detail::base64;
  if (!equals_lowercase(take_until(authorization, ' '), "basic")) return std::nullopt;
  const std::string_view encoded = trim(authorization);
  std::string decoded(encoded.size(), '\0');
  decoded.resize(base64::decode(decoded.data(), encoded.data(), encoded.size()).first);
  const std::size_t colon = decoded.find(':');
  if (colon == std::string::npos || decoded.find('\0') != std::string::npos) return std::nullopt;
  return credentials{decoded.substr(0, colon), decoded.substr(colon + 1)};
}

bool same_secret(std::string_view guess, std::string_view secret) {
  if (secret.empty()) return false;
  std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t at = 0; at < guess.size(); ++at) {
    difference |= static_cast<unsigned char>(guess[at] ^ secret[std::min(at, secret.size() - 1)]);
    asm("" : "+r"(difference));  // or the compiler could stop at the first difference
  }
  return difference == 0;
}

}  // namespace loopserve::http
