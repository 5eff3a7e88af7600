#include "server/transport/request_parser.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/url/grammar/lut_chars.hpp>

#include "server/http/text.hpp"

namespace loopserve::transport {
namespace {

namespace beast = boost::beast;
using beast_error = beast::http::error;
using beast_field = beast::http::field;

http::method method_of(beast::http::verb verb) {
  using beast_verb = beast::http::verb;
  // clang-format off
  switch (verb) {
    case beast_verb::get: return http::method::get;
    case beast_verb::head: return http::method::head;
    case beast_verb::post: return http::method::post;
    case beast_verb::put: return http::method::put;
    case beast_verb::delete_: return http::method::del;
    case beast_verb::options: return http::method::options;
    case beast_verb::patch: return http::method::patch;
    case beast_verb::unknown: return http::method::unknown;
    default: return http::method::other;
  }
  // clang-format on
}

/// For the names that Beast does not know.
std::optional<http::field> field_by_name(std::string_view name) {
  constexpr std::string_view proxy_prefix = "x-forwarded-";
  if (http::equals_lowercase(name, "sec-fetch-mode")) return http::field::fetch_mode;
  if (http::equals_lowercase(name, "x-forwarded-for")) return http::field::forwarded_for;
  if (http::equals_lowercase(name.substr(0, proxy_prefix.size()), proxy_prefix) ||
      http::equals_lowercase(name, "x-real-ip")) {
    return http::field::forwarding;
  }
  return std::nullopt;
}

/// Those whose lines make one list.
constexpr std::array<http::field, std::tuple_size_v<joined_fields>> list_fields{
    http::field::if_match,        http::field::if_none_match, http::field::accept,
    http::field::accept_encoding, http::field::forwarded_for, http::field::cookie};

std::optional<http::field> field_of(beast_field known, std::string_view name) {
  // clang-format off
  switch (known) {
    case beast_field::host: return http::field::host;
    case beast_field::range: return http::field::range;
    case beast_field::if_range: return http::field::if_range;
    case beast_field::if_match: return http::field::if_match;
    case beast_field::if_none_match: return http::field::if_none_match;
    case beast_field::if_modified_since: return http::field::if_modified_since;
    case beast_field::if_unmodified_since: return http::field::if_unmodified_since;
    case beast_field::referer: return http::field::referer;
    case beast_field::user_agent: return http::field::user_agent;
    case beast_field::authorization: return http::field::authorization;
    case beast_field::cookie: return http::field::cookie;
    case beast_field::origin: return http::field::origin;
    case beast_field::accept: return http::field::accept;
    case beast_field::accept_encoding: return http::field::accept_encoding;
    case beast_field::access_control_request_method: return http::field::preflight_method;
    case beast_field::access_control_request_headers: return http::field::preflight_headers;
    case beast_field::forwarded:
    case beast_field::via: return http::field::forwarding;
    default: return field_by_name(name);
  }
  // clang-format on
}

bool is_valid_host(std::string_view host) {
  constexpr boost::urls::grammar::lut_chars allowed{
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~!$&'()*+,;=%:[]"};
  return std::ranges::all_of(host, std::cref(allowed));
}

/// Beast checks the syntax; this keeps views of what matters and adds the rules that Beast lacks.
class head_parser final : public beast::http::basic_parser<true> {
 public:
  head_parser(std::string_view input, http::request& out, joined_fields& joined)
      : input_{input}, request_{&out}, joined_{&joined} {
    header_limit(head_limit);
    body_limit(boost::none);
  }

  parsed_head parse() {
    beast::error_code error;
    head_.size = put(boost::asio::const_buffer{input_.data(), input_.size()}, error);
    if (error) {
      explain(error);
    } else {
      check_whole();
    }
    return head_;
  }

 private:
  /// The first problem is the one reported.
  void refuse(const refusal& why) {
    if (why.status == 0 || head_.refused.status != 0) return;
    head_.outcome = parsed_head::state::malformed;
    head_.refused = why;
  }

  void refuse(unsigned status, std::string_view problem) { refuse({status, problem}); }

  void explain(const beast::error_code& error) {
    const bool in_first_line = request_->target.empty();
    // Beast's limit leaves out the request line; ours is on the whole head.
    if (error == beast_error::need_more && input_.size() < head_limit) {
      // Beast waits for a version's eight bytes even when the line has ended.
      if (in_first_line && input_.find('\n') != std::string_view::npos) explain_version();
      return;
    }
    if (error == beast_error::need_more || error == beast_error::header_limit) {
      if (in_first_line) refuse(target_too_long);
      refuse(head_too_large);
    } else if (error == beast_error::bad_method) {
      refuse(400, input_.starts_with('\x16') ? "this port speaks plain HTTP, not TLS"
                                             : "the method is malformed");
    } else if (error == beast_error::bad_version) {
      explain_version();
    } else if (in_first_line) {
      refuse(400, "the request line must be a method, a target and a version");
    } else if (error == beast_error::bad_transfer_encoding) {
      refuse(400, "Transfer-Encoding is repeated, or comes with Content-Length");
    } else if (error == beast_error::bad_content_length ||
               error == beast_error::multiple_content_length) {
      refuse(400, "Content-Length is malformed, repeated, or comes with Transfer-Encoding");
    } else {
      refuse(400, "a header line is malformed");
    }
  }

  void explain_version() {
    const std::string_view line = input_.substr(0, input_.find('\n'));
    if (line.ends_with(" HTTP/1.1") || line.ends_with(" HTTP/1.0")) {
      refuse(400, "lines must end in CRLF");
    }
    const std::string_view version = line.substr(line.rfind(' ') + 1);
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    if (std::ranges::count(line, ' ') == 2 && version.size() == 9 && version.starts_with("HTTP/") &&
        is_digit(version[5]) && version[6] == '.' && is_digit(version[7])) {
      refuse(505, "use HTTP/1.1 or HTTP/1.0");
    }
    refuse(400, "the request line must end in an HTTP version; write a space in a path as %20");
  }

  void check_whole() {
    refuse(check_host(*request_, hosts_, !head_.is_http10));
    if (has_coding_) {
      if (content_length()) refuse(400, "Content-Length comes with Transfer-Encoding");
      if (head_.is_http10) refuse(400, "HTTP/1.0 has no Transfer-Encoding");
      if (!chunked()) refuse(400, "Transfer-Encoding must end in chunked");
      if (has_other_coding_) refuse(501, "the only transfer coding understood is chunked");
    }
    if (head_.refused.status != 0) return;
    head_.outcome = parsed_head::state::complete;
    head_.keep_alive = keep_alive();
    head_.has_body = !is_done();
  }

  void on_request_impl(beast::http::verb verb, beast::string_view method, beast::string_view target,
                       int version, beast::error_code& /*error*/) override {
    head_.is_http10 = version == 10;
    request_->method = method_of(verb);
    request_->method_text = method;
    request_->target = target;
    request_->protocol = head_.is_http10 ? "HTTP/1.0" : "HTTP/1.1";
    if (target.size() > target_limit) refuse(target_too_long);
  }

  void on_field_impl(beast_field known, beast::string_view name, beast::string_view value,
                     beast::error_code& /*error*/) override {
    if (is_folded(name, value)) {
      refuse(400, "a header is folded over several lines");
    } else if (known == beast_field::transfer_encoding) {
      has_coding_ = true;
      has_other_coding_ |= !http::equals_lowercase(value, "chunked");
    } else if (const auto which = field_of(known, name)) {
      if (*which == http::field::host) ++hosts_;
      keep_field(*request_, *joined_, *which, name, value);
    }
  }

  // Beast unfolds such a value into a buffer of its own, or skips to the continuation line.
  bool is_folded(std::string_view name, std::string_view value) const {
    const std::less<> before;
    return before(value.data(), name.data()) || before(&input_.back(), value.data()) ||
           std::find(name.end(), value.begin(), '\n') != value.begin();
  }

  // Parsing stops at the end of the head, so these have nothing to do.
  void on_response_impl(int, beast::string_view, int, beast::error_code&) override {}
  void on_header_impl(beast::error_code&) override {}
  // Only newer versions of Beast have this one, so it cannot be marked as an override.
  // NOLINTNEXTLINE(modernize-use-override,readability-convert-member-functions-to-static)
  [[maybe_unused]] void on_trailer_field_impl(beast_field, beast::string_view, beast::string_view,
                                              beast::error_code&) {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, beast::error_code&) override {}
  std::size_t on_body_impl(beast::string_view, beast::error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, beast::string_view, beast::error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, beast::string_view, beast::error_code&) override {
    return 0;
  }
  void on_finish_impl(beast::error_code&) override {}

  std::string_view input_;
  http::request* request_;
  joined_fields* joined_;
  parsed_head head_;
  unsigned hosts_ = 0;
  bool has_coding_ = false;
  bool has_other_coding_ = false;
};

}  // namespace

http::method method_named(std::string_view name) {
  return method_of(beast::http::string_to_verb(name));
}

std::optional<http::field> field_named(std::string_view name) {
  return field_of(beast::http::string_to_field(name), name);
}

void keep_field(http::request& out, joined_fields& joined, http::field which, std::string_view name,
                std::string_view value) {
  if (which >= http::field::forwarded_for && out[http::field::forwarding].empty()) {
    out[http::field::forwarding] = name;
  }
  std::string_view& kept = out[which];
  if (kept.empty()) {
    kept = value;
  } else if (const auto* at = std::ranges::find(list_fields, which); at != list_fields.end()) {
    std::string& list = joined[static_cast<std::size_t>(at - list_fields.begin())];
    if (kept.data() != list.data()) list.assign(kept);
    kept = list.append(which == http::field::cookie ? "; " : ",").append(value);
  }
}

refusal check_host(const http::request& asked, unsigned count, bool required) {
  if (count == 0 && required) return {400, "the Host header is missing"};
  if (count > 1) return {400, "the Host header is repeated"};
  if (!is_valid_host(asked[http::field::host])) return {400, "the Host header is malformed"};
  return {};
}

parsed_head parse_head(std::string_view input, http::request& out, joined_fields& joined) {
  return head_parser{input, out, joined}.parse();
}

}  // namespace loopserve::transport
