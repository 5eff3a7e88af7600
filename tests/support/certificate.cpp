#include "tests/support/certificate.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>

namespace loopserve::testing {
namespace {

template <class Write>
std::string pem_text(Write write) {
  const std::unique_ptr<BIO, void (*)(BIO*)> memory{BIO_new(BIO_s_mem()), BIO_free_all};
  if (write(memory.get()) != 1) throw std::runtime_error("cannot write PEM");
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

const unsigned char* unsigned_text(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.c_str());
}

}  // namespace

certificate make_certificate(const certificate_options& options) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key{
      options.rsa_bits == 0
          ? EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")
          : EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{options.rsa_bits}),
      EVP_PKEY_free};
  const std::unique_ptr<X509, void (*)(X509*)> made{X509_new(), X509_free};
  const std::time_t now = std::time(nullptr);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), 1);
  ASN1_TIME_set(X509_getm_notBefore(made.get()), now + options.starts.count());
  ASN1_TIME_set(X509_getm_notAfter(made.get()), now + options.expires.count());
  X509_NAME* const subject = X509_get_subject_name(made.get());
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, unsigned_text(options.name), -1, -1, 0);
  X509_set_issuer_name(made.get(), subject);
  X509_EXTENSION* const hosts =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1");
  X509_add_ext(made.get(), hosts, -1);
  X509_EXTENSION_free(hosts);
  X509_set_pubkey(made.get(), key.get());
  if (X509_sign(made.get(), key.get(), EVP_sha256()) == 0) throw std::runtime_error("cannot sign");

  const auto write_key = [&](BIO* out) {
    const std::string& secret = options.passphrase;
    return PEM_write_bio_PrivateKey(out, key.get(), secret.empty() ? nullptr : EVP_aes_128_cbc(),
                                    unsigned_text(secret), static_cast<int>(secret.size()), nullptr,
                                    nullptr);
  };
  return {.pem = pem_text([&](BIO* out) { return PEM_write_bio_X509(out, made.get()); }),
          .key_pem = pem_text(write_key),
          .expires = now + options.expires.count()};
}

}  // namespace loopserve::testing
