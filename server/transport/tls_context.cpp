#include "server/transport/tls_context.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>
#include <ctime>

#include <fmt/format.h>

#include <loopserve/detail/unique_fd.hpp>

#include "server/base/errors.hpp"
#include "server/transport/tls_memory.hpp"

namespace loopserve::transport {
namespace {

constexpr std::size_t longest_pem_file = 256 * 1024;

// Forward secrecy and authenticated encryption only, which is also all that HTTP/2 allows.
constexpr const char* tls12_ciphers =
    "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:"
    "ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-AES256-GCM-SHA384:"
    "ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305";
constexpr const char* tls13_ciphers =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";

template <class Object>
using openssl_ptr = std::unique_ptr<Object, void (*)(Object*)>;

[[noreturn]] void reject_pem(std::string_view flag, const std::filesystem::path& file,
                             std::string_view problem) {
  ERR_clear_error();
  throw startup_error{fmt::format("{} {}: {}", flag, file.string(), problem)};
}

std::string read_pem(std::string_view flag, const std::filesystem::path& file) {
  const unique_fd input{::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  std::string text;
  std::array<char, 4096> piece{};
  while (text.size() <= longest_pem_file) {
    const ssize_t size = input ? ::read(input.get(), piece.data(), piece.size()) : -1;
    if (size == 0) return text;
    if (size < 0) {
      reject_pem(flag, file, describe_errno(errno) + "; name a file that this user can read");
    }
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  reject_pem(flag, file, "larger than 256 KiB; name a PEM file");
}

openssl_ptr<BIO> pem_reader(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all};
}

/// Without it, OpenSSL would ask on the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

http::date date_of(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return http::date{std::chrono::seconds{::timegm(&fields)}};
}

std::string date_text(http::date when) {
  std::string text;
  http::format_date(when, text);
  return text;
}

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*data*/) {
  constexpr std::string_view spoken = "\x02h2\x08http/1.1\x08http/1.0";
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                          reinterpret_cast<const unsigned char*>(spoken.data()),
                                          spoken.size(), offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

bool configure_tls(SSL_CTX* context) {
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                   SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
  // Building a chain would look for certificates on disk during a handshake.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  // Sessions resume by ticket alone, so the server keeps nothing for them.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 1);
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  const long least_version = std::max<long>(SSL_CTX_get_min_proto_version(context), TLS1_2_VERSION);
  SSL_CTX_set_security_level(context, std::max(SSL_CTX_get_security_level(context), 2));
  return SSL_CTX_set_min_proto_version(context, least_version) == 1 &&
         SSL_CTX_set_cipher_list(context, tls12_ciphers) == 1 &&
         SSL_CTX_set_ciphersuites(context, tls13_ciphers) == 1 &&
         // The finite-field groups would let a client buy milliseconds of the loop with one packet.
         SSL_CTX_set1_groups_list(context, "X25519:P-256:P-384") == 1;
}

}  // namespace

std::string take_tls_error() {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

tls_pair read_tls_pair(const tls_files& files) {
  return {read_pem("--tls-cert", files.certificate), read_pem("--tls-key", files.key)};
}

tls_context::tls_context(const tls_files& names, const tls_pair& pair) {
  meter_tls_memory();
  // Its clean-up at exit would free what a pool thread may still be using.
  OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  ERR_clear_error();
  native_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!native_ || !configure_tls(native())) {
    throw startup_error{
        fmt::format("cannot set up TLS: {}; check OpenSSL's configuration", take_tls_error())};
  }
  use_chain(names, pair.certificate);
  use_key(names, pair.key);
}

void tls_context::use_chain(const tls_files& names, const std::string& pem) {
  const auto reject = [&](std::string_view mend) {
    reject_pem("--tls-cert", names.certificate, fmt::format("{}; {}", take_tls_error(), mend));
  };
  const auto input = pem_reader(pem);
  const auto next = [&input] {
    return openssl_ptr<X509>{PEM_read_bio_X509(input.get(), nullptr, refuse_passphrase, nullptr),
                             X509_free};
  };
  const auto own = next();
  if (!own) reject("it must hold a certificate in PEM form");
  if (SSL_CTX_use_certificate(native(), own.get()) != 1) reject("have a stronger one issued");
  while (const auto issuer = next()) {
    if (SSL_CTX_add1_chain_cert(native(), issuer.get()) != 1) reject("use a stronger chain");
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    reject("a certificate of the chain is damaged, so copy the file again");
  }
  ERR_clear_error();

  std::array<char, 256> subject{};
  X509_NAME_oneline(X509_get_subject_name(own.get()), subject.data(), subject.size());
  subject_ = subject.data();
  starts_ = date_of(X509_get0_notBefore(own.get()));
  expires_ = date_of(X509_get0_notAfter(own.get()));
}

void tls_context::use_key(const tls_files& names, const std::string& pem) {
  const openssl_ptr<EVP_PKEY> key{
      PEM_read_bio_PrivateKey(pem_reader(pem).get(), nullptr, refuse_passphrase, nullptr),
      EVP_PKEY_free};
  if (!key) {
    reject_pem("--tls-key", names.key,
               pem.find("ENCRYPTED") != std::string::npos
                   ? "the key has a passphrase; remove it with: openssl pkey -in FILE -out NEW"
                   : "no private key found; it must hold one in PEM form");
  }
  // OpenSSL would file a key of another type beside the certificate without complaint.
  if (X509_check_private_key(SSL_CTX_get0_certificate(native()), key.get()) != 1 ||
      SSL_CTX_use_PrivateKey(native(), key.get()) != 1) {
    reject_pem("--tls-key", names.key,
               fmt::format("the key does not match the first certificate in {}; use the key that "
                           "it was issued for",
                           names.certificate.string()));
  }
  ERR_clear_error();
}

std::string tls_context::date_problem(http::date now) const {
  if (now > expires_)
    return fmt::format("the certificate expired on {}; renew it", date_text(expires_));
  if (now >= starts_) return {};
  return fmt::format("the certificate is not valid until {}; check the clock", date_text(starts_));
}

std::string tls_context::describe() const {
  return fmt::format("{}, valid until {}", subject_.empty() ? "no subject" : subject_,
                     date_text(expires_));
}

}  // namespace loopserve::transport
