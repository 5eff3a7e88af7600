#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace loopserve::testing {

struct certificate_options {
  std::string name = "test";
  /// Both from now.
  std::chrono::seconds starts = std::chrono::hours{-1};
  std::chrono::seconds expires = std::chrono::hours{24};
  /// Zero for a P-256 key.
  unsigned rsa_bits = 0;
  std::string passphrase;
};

struct certificate {
  std::string pem;
  std::string key_pem;
  std::time_t expires = 0;
};

/// Self-signed with a new key, for localhost and 127.0.0.1.
certificate make_certificate(const certificate_options& options = {});

}  // namespace loopserve::testing
