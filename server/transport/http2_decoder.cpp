#include "server/transport/http2_decoder.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <new>

#include "server/http/text.hpp"

namespace loopserve::transport::http2 {
namespace {

// What each field counts for besides its text: RFC 9113, section 6.5.2.
constexpr std::size_t field_overhead = 32;

nghttp2_hd_inflater* make_inflater() {
  nghttp2_hd_inflater* made = nullptr;
  if (nghttp2_hd_inflate_new(&made) != 0) throw std::bad_alloc{};
  return made;
}

bool passes(int (*check)(const std::uint8_t*, std::size_t), std::string_view text) {
  return check(reinterpret_cast<const std::uint8_t*>(text.data()), text.size()) != 0;
}

bool is_about_the_connection(std::string_view name, std::string_view value) {
  return name == "connection" || name == "keep-alive" || name == "proxy-connection" ||
         name == "transfer-encoding" || name == "upgrade" ||
         (name == "te" && !http::equals_lowercase(value, "trailers"));
}

/// Applies RFC 9113, section 8, to the fields of one block.
class field_collector {
 public:
  explicit field_collector(decoded_request& out) : out_{&out}, request_{&out.request} {
    out.request = {.protocol = "HTTP/2.0"};
    out.refused = {};
    out.malformed = false;
  }

  void add(std::string_view name, std::string_view value) {
    // A small block can name a large field thousands of times, so past the limit none is looked at.
    size_ += name.size() + value.size() + field_overhead;
    if (size_ > head_limit) {
      return refuse(name == ":path" && value.size() > target_limit ? target_too_long
                                                                   : head_too_large);
    }
    if (!passes(nghttp2_check_header_value_rfc9113, value)) return reject("a header is malformed");
    if (name.starts_with(':')) return add_pseudo(name, value);
    past_pseudo_ = true;
    if (!passes(nghttp2_check_header_name, name)) {
      return reject("a header's name is malformed, or not in lower case");
    }
    if (is_about_the_connection(name, value)) return reject("HTTP/2 has no connection headers");
    if (const auto which = field_named(name)) add_known(*which, name, value);
  }

  void finish() {
    // CONNECT has no path. The handler refuses it, like any method that it does not serve.
    const bool is_tunnel = request_->method_text == "CONNECT";
    if (request_->method_text.empty() || (!is_tunnel && (request_->target.empty() || !scheme_))) {
      reject("the request lacks :method, :scheme or :path");
    }
    if (const refusal bad = check_host(*request_, hosts_, true); bad.status != 0)
      reject(bad.problem);
  }

 private:
  void add_pseudo(std::string_view name, std::string_view value) {
    if (past_pseudo_ || value.empty()) return reject("a pseudo-header is empty, or comes too late");
    if (name == ":path" && request_->target.empty()) {
      request_->target = keep(value);
      if (value.size() > target_limit) refuse(target_too_long);
      if (!passes(nghttp2_check_path, value) || (value[0] != '/' && value != "*")) {
        reject("the path must start with a slash; write a space in it as %20");
      }
    } else if (name == ":method" && request_->method_text.empty()) {
      request_->method_text = keep(value);
      request_->method = method_named(value);
      if (!passes(nghttp2_check_method, value)) reject("the method is malformed");
    } else if (name == ":scheme" && !scheme_) {
      scheme_ = true;
    } else if (name == ":authority" && hosts_ == 0) {
      add_known(http::field::host, name, value);
    } else {
      reject("a pseudo-header is unknown or repeated");
    }
  }

  void add_known(http::field which, std::string_view name, std::string_view value) {
    if (which == http::field::host) {
      // Host may say again what :authority said.
      if (hosts_ != 0 &&
          std::ranges::equal(value, (*request_)[which], {}, http::to_lower, http::to_lower)) {
        return;
      }
      ++hosts_;
    }
    keep_field(*request_, out_->joined, which, keep(name), keep(value));
  }

  /// There is room, since no more is kept than size_ has counted.
  std::string_view keep(std::string_view text) {
    char* const start = &out_->text[kept_];
    kept_ += text.copy(start, text.size());
    return {start, text.size()};
  }

  /// The first problem is the one reported.
  void refuse(const refusal& why) {
    if (out_->refused.status == 0) out_->refused = why;
  }

  void reject(std::string_view problem) {
    if (out_->refused.status == 0) out_->malformed = true;
    refuse({400, problem});
  }

  decoded_request* out_;
  http::request* request_;
  std::size_t size_ = 0;
  std::size_t kept_ = 0;
  unsigned hosts_ = 0;
  bool scheme_ = false;
  bool past_pseudo_ = false;
};

}  // namespace

request_decoder::request_decoder() : inflater_{make_inflater(), nghttp2_hd_inflate_del} {}

std::size_t request_decoder::memory() const {
  // An entry counts for 32 bytes more than its text, and takes about five times that.
  constexpr std::size_t when_empty = 1536;
  constexpr std::size_t per_byte_counted = 5;
  return when_empty + per_byte_counted * nghttp2_hd_inflate_get_dynamic_table_size(inflater_.get());
}

bool request_decoder::decode(std::string_view block, decoded_request& out) {
  field_collector fields{out};
  int flags = 0;
  while ((flags & NGHTTP2_HD_INFLATE_FINAL) == 0) {
    nghttp2_nv field;
    flags = 0;
    const ssize_t taken = nghttp2_hd_inflate_hd2(
        inflater_.get(), &field, &flags, reinterpret_cast<const std::uint8_t*>(block.data()),
        block.size(), 1);
    if (taken < 0 || flags == 0) return false;
    block.remove_prefix(static_cast<std::size_t>(taken));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) {
      fields.add({reinterpret_cast<const char*>(field.name), field.namelen},
                 {reinterpret_cast<const char*>(field.value), field.valuelen});
    }
  }
  nghttp2_hd_inflate_end_headers(inflater_.get());
  fields.finish();
  return true;
}

}  // namespace loopserve::transport::http2
