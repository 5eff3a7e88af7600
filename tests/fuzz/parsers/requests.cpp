#include <bitset>
#include <filesystem>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/json/parse.hpp>

#include <loopserve/text.hpp>

#include "server/http/conditions.hpp"
#include "server/http/credentials.hpp"
#include "server/http/media_type.hpp"
#include "server/http/multipart.hpp"
#include "server/http/negotiation.hpp"
#include "server/http/proxies.hpp"
#include "server/http/target.hpp"
#include "server/http/text.hpp"
#include "server/log/access_format.hpp"
#include "server/log/escape.hpp"
#include "server/transport/request_parser.hpp"
#include "tests/fuzz/parsers/subjects.hpp"

namespace loopserve::fuzz {
namespace {

/// Parses a copy of just that size, so that the sanitizer sees any read past its end.
struct head_reading {
  explicit head_reading(std::string_view text)
      : copy{text.begin(), text.end()},
        head{transport::parse_head({copy.data(), copy.size()}, request, joined)} {}

  std::vector<char> copy;
  http::request request;
  transport::joined_fields joined;
  transport::parsed_head head;
};

bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

std::string without_escapes(std::string_view encoded) {
  input rest{encoded};
  std::string plain{rest.until("%")};
  while (!rest.empty()) {
    plain += static_cast<char>(std::stoi(std::string{rest.take(2)}, nullptr, 16));
    plain += rest.until("%");
  }
  return plain;
}

void check_multipart(std::span<const http::byte_range> parts, std::size_t size) {
  const auto file = std::make_shared<std::string>(size, '\x01');
  const auto body = http::make_multipart(
      parts, {.boundary = "b", .media_type = "a/b", .file_size = size, .in_memory = {file, *file}});
  std::string sent;
  while (sent.size() < body->size()) sent += body->pull(nullptr, size).bytes.view;
  require(sent.size() == body->size() && sent.ends_with("--b--\r\n"), "parts end at their length");
}

/// Without its newline.
std::string log_line(log::access_format format, const log::access_record& record) {
  std::vector<char> room(log::access_formatter::room_for(record.method.size() + record.path.size() +
                                                         record.referer.size() +
                                                         record.user_agent.size()));
  const std::string line{room.data(), log::access_formatter{format}.write(room.data(), record)};
  require(line.ends_with('\n'), "a line ends in a newline");
  return line.substr(0, line.size() - 1);
}

}  // namespace

void test_head(input bytes) {
  using state = transport::parsed_head::state;
  const std::size_t cut = bytes.byte();
  const std::string_view text = bytes.rest();
  if (text.empty()) return;
  const head_reading all{text};
  if (all.head.outcome == state::incomplete) {
    // The parser may wait for as many bytes as a version and its line's end would take.
    const std::size_t end = text.find("\r\n\r\n");
    return require(end == std::string_view::npos || text.size() - end < 10,
                   "a head that has ended is complete or malformed");
  }
  if (all.head.outcome == state::malformed) {
    return require(all.head.refused.status >= 400 && !all.head.refused.problem.empty(),
                   "a refusal says why");
  }

  require(all.head.size == text.find("\r\n\r\n") + 4, "a head ends at its first blank line");
  for (input lines{text.substr(0, all.head.size)}; !lines.empty();) {
    const std::string_view line = lines.until("\r\n");
    require(!contains_any(line, {"\r\n\0", 3}), "no line holds a bare CR, a bare LF or a NUL");
    require(!line.starts_with(' ') && !line.starts_with('\t'), "no line is folded");
    const std::string name = http::lowercase(line.substr(0, line.find(':')));
    const bool has_length = name == "content-length" && contains_any(line, "123456789");
    require(all.head.has_body || !(has_length || name == "transfer-encoding"),
            "a body is never overlooked");
  }
  require(text.starts_with(fmt::format("{} {} {}\r\n", all.request.method_text, all.request.target,
                                       all.request.protocol)),
          "the request line is its three parts");

  const head_reading alone{text.substr(0, all.head.size)};
  http::stored_request stored;
  stored.assign(alone.request);
  require(alone.head.outcome == state::complete && stored.get().fields == all.request.fields &&
              alone.head.keep_alive == all.head.keep_alive,
          "what follows a head does not change it");
  require(
      head_reading{text.substr(0, 1 + cut % (all.head.size - 1))}.head.outcome == state::incomplete,
      "the start of a good head is incomplete");
}

void test_target(input bytes) {
  const auto [encoded, query] = http::split_target(bytes.rest());
  require(bytes.rest().ends_with(query) && !contains(encoded, "?"), "the query is split off");
  std::string scratch;
  std::string_view problem;
  const auto path = http::checked_path::parse(encoded, scratch, problem);
  if (!path) return require(!problem.empty(), "a refusal says why");

  const std::string text{path->text()};
  bool hidden = false;
  for (input segments{text}; !segments.empty();) {
    const std::string_view each = segments.until("/");
    require(!each.empty() && each != "." && each != ".." && !contains_any(each, {"\0", 1}),
            "a checked path has no empty or dot segment and no NUL");
    hidden |= http::is_hidden_name(each);
  }
  require(path->is_hidden() == hidden, "a path is hidden if any segment is");
  require(std::filesystem::path{"/r" + without_escapes(encoded)}.lexically_normal().native() ==
              "/r/" + text,
          "a path resolves as the standard library resolves it");

  const std::string link = '/' + http::encode_path(text);
  const auto again = http::checked_path::parse(link, scratch, problem);
  require(again && again->text() == text, "a link leads back to its path");
  require(contains(http::media_type_of(text), "/"), "every path has a media type");
}

void test_range(input bytes) {
  const std::uint64_t size = bytes.number(bytes.byte() % 9);
  const http::range_selection chosen = http::select_ranges(bytes.rest(), size);
  const auto& parts = chosen.parts;
  require(parts.empty() != (chosen.what == http::range_selection::kind::partial) &&
              parts.size() <= http::most_ranges,
          "a partial response, and no other, has parts");
  if (parts.empty()) return;

  std::string written = "bytes=";
  for (const http::byte_range& each : parts) {
    require(each.length != 0 && each.offset < size && each.length <= size - each.offset,
            "a part lies in the file");
    const auto overlaps = [&each](const http::byte_range& other) {
      return other.offset < each.end() && each.offset < other.end();
    };
    require(std::ranges::count_if(parts, overlaps) == 1, "parts do not overlap");
    written += fmt::format("{}-{},", each.offset, each.end() - 1);
  }
  require(http::select_ranges(written, size).parts == parts, "parts select themselves");
  if (size <= 0xffff) check_multipart({parts.data(), parts.size()}, size);
}

void test_date(input bytes) {
  constexpr std::uint64_t year_10000 = 253'402'300'800;
  const http::date made{std::chrono::seconds{input{bytes}.number(5) % year_10000}};
  std::string text;
  for (const http::date each : {made, http::parse_date(bytes.rest()).value_or(made)}) {
    if (each.time_since_epoch() >= std::chrono::seconds{year_10000}) continue;  // by a leap second
    http::format_date(each, text);
    require(text.size() == 29 && http::parse_date(text) == each, "a date reads back as written");
  }
}

void test_conditions(input bytes) {
  using http::field;
  using http::precondition;
  const http::date modified{std::chrono::seconds{1'000'000'000}};
  const http::validators current{"\"v1\"", modified, modified, modified};
  http::request asked;
  for (const field each : {field::if_match, field::if_none_match, field::if_modified_since,
                           field::if_unmodified_since, field::if_range}) {
    asked[each] = bytes.line();
  }
  const auto may_name_it = [&](field which) {
    return asked[which] == "*" || contains(asked[which], current.etag);
  };
  const precondition verdict = http::evaluate_preconditions(asked, current);
  if (verdict == precondition::not_modified) {
    require(asked[field::if_none_match].empty()
                ? http::parse_date(asked[field::if_modified_since]) >= modified
                : may_name_it(field::if_none_match),
            "a 304 goes only to a client that has this version");
  }
  require(verdict == precondition::failed || asked[field::if_match].empty() ||
              may_name_it(field::if_match),
          "If-Match fails unless it names this version");
  require(verdict != precondition::failed || !asked[field::if_match].empty() ||
              http::parse_date(asked[field::if_unmodified_since]).value_or(modified) < modified,
          "a 412 has a cause");
  const std::string_view if_range = asked[field::if_range];
  require(
      http::range_is_current(if_range, current) ==
          (if_range.empty() || if_range == current.etag || http::parse_date(if_range) == modified),
      "If-Range needs an exact match");
}

void test_negotiation(input bytes) {
  const std::string header{bytes.rest()};
  const std::string lower = http::lowercase(header);
  const http::accepted_codings accepted{header};
  unsigned best = 0;
  for (const http::coding each : http::all_codings) {
    const std::string name{to_string(each)};
    const unsigned weight = accepted.weight(each);
    require(weight <= 1000, "a weight is at most one");
    require(weight == 0 || contains(lower, name) || contains(lower, "*"),
            "a coding is used only if it was offered");
    require(weight == http::accepted_codings{lower}.weight(each), "case does not matter");
    require(http::accepted_codings{fmt::format("{},{};q=0", header, name)}.weight(each) == 0,
            "a refusal is honoured");
    best = std::max(best, weight);
  }
  require(accepted.best_below(1001) == best, "the best weight is the highest");
  require(http::named_weight(header, "text/html") <= (contains(lower, "text/html") ? 1000 : 0),
          "a type has a weight only if it is named");
}

void test_credentials(input bytes) {
  namespace base64 = boost::beast::detail::base64;
  const std::string_view text = bytes.rest();
  if (const auto given = http::parse_basic(text)) {
    require(!contains(given->user, ":") && !contains_any(given->user + given->password, {"\0", 1}),
            "credentials survive being C strings");
  }
  std::string encoded(base64::encoded_size(text.size()), '\0');
  base64::encode(encoded.data(), text.data(), text.size());
  const auto given = http::parse_basic("Basic " + encoded);
  require(given.has_value() == (contains(text, ":") && !contains_any(text, {"\0", 1})) &&
              (!given || given->user + ':' + given->password == text),
          "credentials read back as written");

  const std::string_view secret = bytes.until(":");
  require(http::same_secret(bytes.rest(), secret) == (!secret.empty() && bytes.rest() == secret),
          "a secret matches only itself");
}

void test_proxies(input bytes) {
  const unsigned prefix = bytes.byte() % 129;
  const auto base = http::parse_address(bytes.line());
  const auto peer = http::parse_address(bytes.line());
  if (!base || !peer) return;
  require(http::parse_address(peer->to_string()) == peer, "an address reads back as written");

  const auto leading_bits = [prefix](const http::peer_address& address) {
    std::bitset<128> bits;
    for (const std::uint8_t each : address.bytes) bits = bits << 8U | std::bitset<128>{each};
    return bits >> (128 - prefix);
  };
  const http::network trusted{*base, prefix};
  require(trusted.contains(*peer) == (leading_bits(*base) == leading_bits(*peer)),
          "a network holds the addresses with its prefix");

  http::request asked{.peer = *peer};
  asked[http::field::forwarded_for] = bytes.rest();
  const http::peer_address client = http::client_of(asked, {trusted});
  require(trusted.contains(*peer) || client == *peer, "only a trusted peer is believed");
  const std::string forged = "192.0.2.1," + std::string{bytes.rest()};
  asked[http::field::forwarded_for] = forged;
  require(trusted.contains(client) || http::client_of(asked, {trusted}) == client,
          "a client cannot put another address before its own");
}

void test_log_line(input bytes) {
  const log::access_record record{.method = bytes.until("|"),
                                  .path = bytes.until("|"),
                                  .referer = bytes.until("|"),
                                  .user_agent = bytes.rest()};
  const std::string json = log_line(log::access_format::json, record);
  boost::json::error_code error;
  const boost::json::value read = boost::json::parse(json, error);
  require(!error && !contains_any(json, "\r\n"), "a line is one JSON value");
  require(read.at("user_agent").as_string() == to_valid_utf8(record.user_agent),
          "a field reads back as sent");
  require(!contains_any(read.at("referer").as_string(), "?#"), "a referer's query is left out");

  const std::string combined = log_line(log::access_format::combined, record);
  require(std::ranges::count(combined, '"') == 6, "no field can close its quotes");
  require(std::ranges::none_of(combined + log::one_line(record.user_agent), is_control),
          "no line can steer a terminal");
}

}  // namespace loopserve::fuzz
