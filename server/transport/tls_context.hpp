#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "server/http/date.hpp"

struct ssl_ctx_st;

namespace loopserve::transport {

struct tls_files {
  std::filesystem::path certificate;  ///< PEM: the server's own, then the rest of its chain
  std::filesystem::path key;
};

/// What the two files held at one moment.
struct tls_pair {
  std::string certificate;
  std::string key;

  bool operator==(const tls_pair&) const = default;
};

/// Blocks. Throws startup_error.
tls_pair read_tls_pair(const tls_files& files);

/// A certificate, its key, the protocol settings, and a new key for session tickets.
class tls_context {
 public:
  /// Throws startup_error. The first one made reads OpenSSL's configuration, so it may block.
  tls_context(const tls_files& names, const tls_pair& pair);

  /// A connection keeps its own reference, and may outlive this.
  ssl_ctx_st* native() const { return native_.get(); }
  http::date expires() const { return expires_; }
  /// Says why clients would refuse the certificate at that time; empty if its dates allow it.
  std::string date_problem(http::date now) const;
  /// Its subject and expiry, for the log.
  std::string describe() const;

 private:
  void use_chain(const tls_files& names, const std::string& pem);
  void use_key(const tls_files& names, const std::string& pem);

  std::shared_ptr<ssl_ctx_st> native_;
  std::string subject_;
  http::date starts_;
  http::date expires_;
};

/// The reason for this thread's first OpenSSL error. Clears them all.
std::string take_tls_error();

}  // namespace loopserve::transport
