#include "server/http/target.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "server/http/text.hpp"

namespace loopserve::http {
namespace {

/// Whether the path needs no decoding, has no dot or empty segment, and is not hidden.
bool is_plain(std::string_view path) {
  char before = 0;
  for (const char c : path) {
    if (c == '%' || c == '\0' || (before == '/' && (c == '.' || c == '/'))) return false;
    before = c;
  }
  return true;
}

/// Rewrites an absolute path as a relative one without dot or empty segments. False if it climbs
/// above the root.
bool normalise(std::string& path) {
  std::size_t size = 0;  // of the result, which never overtakes what is being read
  bool folder = true;
  const bool final_slash = path.ends_with('/');
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view segment = take_until(rest, '/');
    folder = segment.empty() || segment == "." || segment == "..";
    if (segment == "..") {
      if (size == 0) return false;
      size = path.rfind('/', size - 2) + 1;  // npos + 1 is 0
    } else if (!folder) {
      std::char_traits<char>::move(&path[size], segment.data(), segment.size());
      size += segment.size();
      path[size++] = '/';
    }
  }
  path.resize(folder || final_slash ? size : size - 1);
  return true;
}

}  // namespace

target_parts split_target(std::string_view target) {
  std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(path.size());
  if (!path.starts_with('/')) {
    if (const std::size_t scheme_end = path.find("://"); scheme_end != std::string_view::npos) {
      const std::size_t start = path.find('/', scheme_end + 3);
      path = start == std::string_view::npos ? "/" : path.substr(start);
    }
  }
  return {path, query};
}

std::optional<checked_path> checked_path::parse(std::string_view encoded, std::string& scratch,
                                                std::string_view& problem) {
  const auto refuse = [&problem](std::string_view why) {
    problem = why;
    return std::nullopt;
  };
  if (!encoded.starts_with('/')) return refuse("the path must start with a slash");
  if (is_plain(encoded)) return checked_path{encoded.substr(1), false};

  const auto valid = boost::urls::make_pct_string_view(encoded);
  if (!valid) return refuse("the path has a % without two hex digits; write % itself as %25");
  valid->decode({}, boost::urls::string_token::assign_to(scratch));
  if (scratch.find('\0') != std::string::npos) return refuse("the path has a NUL byte");
  if (!normalise(scratch)) return refuse("the path climbs above the root");
  return checked_path{scratch, true};
}

bool checked_path::is_hidden() const {
  for (std::string_view rest = may_be_hidden_ ? text_ : ""; !rest.empty();) {
    if (is_hidden_name(take_until(rest, '/'))) return true;
  }
  return false;
}

checked_path checked_path::plus(std::string_view suffix, std::string& scratch) const {
  return {scratch.assign(text_).append(suffix), may_be_hidden_};
}

checked_path checked_path::without_final_slash() const {
  return {text_.substr(0, text_.size() - (text_.ends_with('/') ? 1 : 0)), may_be_hidden_};
}

std::string encode_path(std::string_view path) {
  constexpr auto unescaped = boost::urls::unreserved_chars + boost::urls::grammar::lut_chars{'/'};
  return boost::urls::encode(path, unescaped);
}

}  // namespace loopserve::http
