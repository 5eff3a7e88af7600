#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace loopserve::testing {

enum class protocol {
  http1,
  tls,  ///< HTTP/1.1 over TLS
  h2,   ///< HTTP/2 over TLS
  h2c,  ///< HTTP/2 by prior knowledge
};

constexpr bool uses_tls(protocol spoken) {
  return spoken == protocol::tls || spoken == protocol::h2;
}

/// What a test speaks to the daemon unless it chooses: ctest runs the same tests several times,
/// with TEST_PROTOCOL set to each name above.
inline protocol protocol_under_test() {
  const char* const variable = std::getenv("TEST_PROTOCOL");
  const std::string name = variable != nullptr ? variable : "http1";
  if (name == "http1") return protocol::http1;
  if (name == "tls") return protocol::tls;
  if (name == "h2") return protocol::h2;
  if (name == "h2c") return protocol::h2c;
  throw std::runtime_error("TEST_PROTOCOL must be http1, tls, h2 or h2c");
}

}  // namespace loopserve::testing
