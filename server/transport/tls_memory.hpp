#pragma once

#include <cstddef>
#include <cstdint>

namespace loopserve::transport {

/// Has OpenSSL's allocations counted. It works only before OpenSSL has made any.
void meter_tls_memory();

/// Adds to `total` what OpenSSL allocates on this thread while it lives, less what it frees.
/// A peer decides much of that: it can send 128 KiB of a handshake message and never end it.
class tls_meter {
 public:
  explicit tls_meter(std::int64_t& total);
  tls_meter(const tls_meter&) = delete;
  tls_meter& operator=(const tls_meter&) = delete;
  ~tls_meter();

 private:
  std::int64_t* total_;
  std::int64_t start_;
};

}  // namespace loopserve::transport
