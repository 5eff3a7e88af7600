#include "tests/support/tls_client.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <stdexcept>

namespace loopserve::testing {
namespace {

SSL* new_client_ssl() {
  static const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context{
      SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  return SSL_new(context.get());
}

[[noreturn]] void throw_tls_error() {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  throw std::runtime_error(std::string("TLS: ") + (reason != nullptr ? reason : "failed"));
}

}  // namespace

tls_client::tls_client(const tls_offer& offer) : ssl_(new_client_ssl(), SSL_free) {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(ssl_.get());
  SSL_set_min_proto_version(ssl_.get(), offer.version);
  SSL_set_max_proto_version(ssl_.get(), offer.version);
  if (SSL_set_cipher_list(ssl_.get(), offer.ciphers.c_str()) != 1) throw_tls_error();
  if (offer.resume) SSL_set_session(ssl_.get(), offer.resume.get());

  std::vector<unsigned char> names;
  for (const std::string& name : offer.protocols) {
    names.push_back(static_cast<unsigned char>(name.size()));
    names.insert(names.end(), name.begin(), name.end());
  }
  SSL_set_alpn_protos(ssl_.get(), names.data(), static_cast<unsigned>(names.size()));
}

bool tls_client::shake_hands() {
  const int result = SSL_do_handshake(ssl_.get());
  if (result != 1 && SSL_get_error(ssl_.get(), result) != SSL_ERROR_WANT_READ) throw_tls_error();
  return result == 1;
}

void tls_client::feed(std::string_view from_server) {
  BIO_write(SSL_get_rbio(ssl_.get()), from_server.data(), static_cast<int>(from_server.size()));
}

std::string tls_client::take_output() {
  BIO* const output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

void tls_client::encrypt(std::string_view bytes) {
  std::size_t size = 0;
  if (!bytes.empty() && SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size) != 1) {
    throw_tls_error();
  }
}

std::size_t tls_client::decrypt(std::span<char> into) {
  std::size_t total = 0;
  for (std::size_t size = 0; total < into.size(); total += size) {
    if (SSL_read_ex(ssl_.get(), &into[total], into.size() - total, &size) == 1) continue;
    if (SSL_get_error(ssl_.get(), 0) == SSL_ERROR_SSL) throw_tls_error();
    break;
  }
  return total;
}

void tls_client::say_goodbye() { SSL_shutdown(ssl_.get()); }

void tls_client::update_keys() {
  if (SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_REQUESTED) != 1) throw_tls_error();
}

bool tls_client::server_said_goodbye() const {
  return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
}

std::string tls_client::version() const { return SSL_get_version(ssl_.get()); }

std::string tls_client::chosen_protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return {name, name + size};
}

std::string tls_client::server_name() const {
  std::array<char, 256> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(SSL_get0_peer_certificate(ssl_.get())),
                            NID_commonName, name.data(), name.size());
  return name.data();
}

int tls_client::chain_length() const { return sk_X509_num(SSL_get_peer_cert_chain(ssl_.get())); }

bool tls_client::resumed() const { return SSL_session_reused(ssl_.get()) == 1; }

tls_session tls_client::session() const {
  // A copy, since OpenSSL spoils the session of a connection that ends without a goodbye.
  return {SSL_SESSION_dup(SSL_get_session(ssl_.get())), SSL_SESSION_free};
}

}  // namespace loopserve::testing
