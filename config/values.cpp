#include "config/values.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "config/error.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t factor;
};

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;
constexpr std::uint64_t gib = mib * kib;
constexpr std::uint64_t tib = gib * kib;

// Values are printed in the first unit that divides them.
constexpr auto size_units = std::to_array<unit>({
    // clang-format off
    {"TiB", tib}, {"GiB", gib}, {"MiB", mib}, {"KiB", kib}, {"B", 1}, {"", 1},
    {"Ti", tib}, {"Gi", gib}, {"Mi", mib}, {"Ki", kib},
    {"T", tib}, {"G", gib}, {"M", mib}, {"K", kib},
    {"TB", 1'000'000'000'000}, {"GB", 1'000'000'000}, {"MB", 1'000'000}, {"KB", 1'000},
    // clang-format on
});
constexpr auto time_units =
    std::to_array<unit>({{"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}});

// Both leave room for arithmetic in 64 bits, on nanoseconds too.
constexpr std::uint64_t largest_size = 1024 * tib;
constexpr std::chrono::milliseconds longest_time = std::chrono::hours{365 * 24};

/// Takes a number and its unit off the front of `text`, and returns their product.
std::optional<double> take_quantity(std::string_view& text, std::span<const unit> units) {
  constexpr std::string_view numeric = "0123456789.";
  const auto digits = text.substr(0, text.find_first_not_of(numeric));
  double number = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number);
  if (failure != std::errc{} || end != digits.end()) return std::nullopt;
  text.remove_prefix(digits.size());

  const auto suffix = text.substr(0, text.find_first_of(numeric));
  text.remove_prefix(suffix.size());
  for (const auto& [name, factor] : units) {
    if (to_lower(name) == to_lower(trim(suffix))) return number * static_cast<double>(factor);
  }
  return std::nullopt;
}

std::string format_quantity(std::uint64_t amount, std::span<const unit> units) {
  const auto& whole =
      *std::ranges::find_if(units, [&](const unit& each) { return amount % each.factor == 0; });
  return fmt::format("{}{}", amount / whole.factor, whole.name);
}

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  if (!is_number(text) || std::from_chars(text.begin(), text.end(), port).ec != std::errc{}) {
    throw error{fmt::format("{} is not a port; use a number from 0 to 65535", quote(text))};
  }
  return port;
}

bool is_address(int family, const std::string& text) {
  in6_addr parsed{};
  return inet_pton(family, text.c_str(), &parsed) == 1;
}

std::string parse_address(std::string_view text) {
  if (text.empty()) return "0.0.0.0";
  if (to_lower(text) == "localhost") return "127.0.0.1";

  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  std::string address{bracketed ? text.substr(1, text.size() - 2) : text};
  if (is_address(bracketed ? AF_INET6 : AF_INET, address)) return address;
  if (is_address(AF_INET6, address)) {
    throw error{fmt::format("an IPv6 address needs brackets; write [{}]:PORT", address)};
  }
  throw error{fmt::format("{} is not an IP address; use one such as 127.0.0.1, 0.0.0.0 or [::1]",
                          quote(text))};
}

}  // namespace

std::string url_path_value::parse(std::string_view text) {
  if (!text.empty() && (text[0] != '/' || text.find_first_of("?# ") != std::string_view::npos)) {
    throw error{"not a URL path; start it with a slash and leave out any query, as in /ready"};
  }
  return std::string{text};
}

std::string base_path_value::parse(std::string_view text) {
  const std::string path = std::filesystem::path{"/" + std::string{text} + "/"}.lexically_normal();
  if (path.find_first_of("?#%:") != std::string::npos) {
    throw error{fmt::format("{} is not a plain path; write one such as /docs", quote(text))};
  }
  return path.find_first_not_of('/') == std::string::npos ? "" : path.substr(0, path.size() - 1);
}

std::string glob_value::parse(std::string_view text) {
  if (text.starts_with('/') || text.starts_with('*')) return std::string{text};
  throw error{
      fmt::format("{} does not start with / or *; write one such as '/assets/*'", quote(text))};
}

std::string origin_value::parse(std::string_view text) {
  constexpr std::size_t longest = 127;
  if (text == "*") return "*";
  // As browsers send it: in lower case, with no slash and no default port.
  std::string origin = to_lower(text.substr(0, text.find_last_not_of('/') + 1));
  if ((origin.starts_with("https:") && origin.ends_with(":443")) ||
      (origin.starts_with("http:") && origin.ends_with(":80"))) {
    origin.resize(origin.rfind(':'));
  }
  const std::size_t scheme_end = origin.find("://");
  if (scheme_end == std::string::npos || scheme_end == 0 || origin.size() > longest ||
      origin.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") != scheme_end ||
      origin.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._:[]", scheme_end + 3) !=
          std::string::npos) {
    throw error{fmt::format(
        "{} is not an origin of up to 127 bytes; write one such as https://example.org, or '*'",
        quote(text))};
  }
  return origin;
}

network network_value::parse(std::string_view text) {
  network result{.address = std::string{text.substr(0, text.find('/'))}};
  const bool is_v6 = result.address.find(':') != std::string::npos;
  const unsigned bits = is_v6 ? 128 : 32;
  const std::string_view prefix = text.substr(std::min(result.address.size() + 1, text.size()));
  result.prefix = text == result.address ? bits : bits + 1;
  if (is_number(prefix)) std::from_chars(prefix.begin(), prefix.end(), result.prefix);

  if (result.prefix > bits || !is_address(is_v6 ? AF_INET6 : AF_INET, result.address)) {
    throw error{
        fmt::format("{} is not a network; write one such as 10.0.0.0/8 or ::1", quote(text))};
  }
  return result;
}

std::string network_value::format(const network& value) {
  return fmt::format("{}/{}", value.address, value.prefix);
}

bool switch_value::parse(std::string_view text) {
  const auto word = to_lower(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw error{fmt::format("{} is neither on nor off; use true or false", quote(text))};
}

std::string switch_value::format(bool value) { return value ? "true" : "false"; }

std::filesystem::path path_value::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw error{fmt::format("{} has a NUL character, which no path can; remove it", quote(text))};
  }
  return text;
}

// Absolute, so that the text names the same file wherever it is saved.
std::string path_value::format(const std::filesystem::path& value) {
  return value.empty() ? std::string{} : std::filesystem::absolute(value).string();
}

std::string to_string(const endpoint& where) {
  if (where.address.find(':') == std::string::npos) {
    return fmt::format("{}:{}", where.address, where.port);
  }
  return fmt::format("[{}]:{}", where.address, where.port);
}

endpoint endpoint_value::parse(std::string_view text) {
  text = trim(text);
  if (is_number(text)) {
    throw error{fmt::format(
        "a port needs an address; write 127.0.0.1:{0} for this machine only, or :{0} for everyone",
        text)};
  }
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) {
    throw error{
        fmt::format("{} has no port; write ADDR:PORT, such as 127.0.0.1:8080", quote(text))};
  }
  return {parse_address(text.substr(0, colon)), parse_port(text.substr(colon + 1))};
}

std::uint64_t size_value::parse(std::string_view text) {
  auto rest = trim(text);
  const auto bytes = take_quantity(rest, size_units);
  if (!bytes || !rest.empty()) {
    throw error{
        fmt::format("{} is not a size; write one such as 512KiB, 256MiB or 1.5GiB", quote(text))};
  }
  if (*bytes > static_cast<double>(largest_size)) {
    throw error{fmt::format("{} is too large; use at most {}", quote(text), format(largest_size))};
  }
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

std::string size_value::format(std::uint64_t bytes) {
  return bytes == 0 ? "0" : format_quantity(bytes, size_units);
}

std::uint64_t count_value::parse(std::string_view text) {
  const auto digits = trim(text);
  std::uint32_t count = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), count);
  if (problem != std::errc{} || end != digits.end()) {
    throw error{fmt::format("{} is not a count; write a whole number such as 10000", quote(text))};
  }
  return count;
}

std::chrono::milliseconds duration_value::parse(std::string_view text) {
  auto rest = trim(text);
  if (rest == "0") return {};
  if (is_number(rest)) throw error{fmt::format("{0} has no unit; write {0}s or {0}ms", rest)};

  double total = 0;
  do {
    const auto part = take_quantity(rest, time_units);
    if (!part) {
      throw error{fmt::format("{} is not a duration; write one such as 500ms, 10s, 1m30s or 2h",
                              quote(text))};
    }
    total += *part;
  } while (!rest.empty());

  if (total > static_cast<double>(longest_time.count())) {
    throw error{fmt::format("{} is too long; use at most {}", quote(text), format(longest_time))};
  }
  if (total > 0 && total < 1) {
    throw error{fmt::format("{} is too short; use at least 1ms", quote(text))};
  }
  return std::chrono::milliseconds{std::llround(total)};
}

std::string duration_value::format(std::chrono::milliseconds value) {
  if (value.count() == 0) return "0s";
  return format_quantity(static_cast<std::uint64_t>(value.count()), time_units);
}

std::chrono::milliseconds timeout_value::parse(std::string_view text) {
  const auto value = duration_value::parse(text);
  if (value.count() == 0) {
    throw error{"a timeout of zero would expire at once; to wait long, give a time such as 24h"};
  }
  return value;
}

std::string join_choices(const std::vector<std::string_view>& names) {
  return fmt::format("{}", fmt::join(names, "|"));
}

std::size_t find_choice(const std::vector<std::string_view>& names, std::string_view text) {
  const auto found = std::ranges::find(names, to_lower(trim(text)));
  if (found == names.end()) {
    throw error{
        fmt::format("{} is not a choice; use one of {}", quote(text), fmt::join(names, ", "))};
  }
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace loopserve::config
