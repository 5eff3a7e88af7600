#include "server/http/range.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "server/http/text.hpp"

namespace loopserve::http {
namespace {

constexpr std::uint64_t beyond_any_file = std::numeric_limits<std::uint64_t>::max();

std::optional<std::uint64_t> parse_position(std::string_view digits) {
  std::uint64_t value = beyond_any_file;  // stays so if the number is too large
  const char* const end = digits.data() + digits.size();
  if (digits.empty() || std::from_chars(digits.data(), end, value).ptr != end) return std::nullopt;
  return value;
}

}  // namespace

range_selection select_range(std::string_view header, std::uint64_t size) {
  using kind = range_selection::kind;
  const range_selection whole{kind::whole, {0, size}};
  // No range of an empty file can be written down, and players that ask for `0-` choke on a 416.
  if (header.empty() || size == 0 || !equals_lowercase(take_until(header, '='), "bytes")) {
    return whole;
  }

  header = trim(header);
  const std::size_t dash = header.find('-');
  if (dash == std::string_view::npos) return whole;
  const std::string_view last_text = header.substr(dash + 1);

  if (dash == 0) {
    const auto suffix = parse_position(last_text);
    if (!suffix) return whole;
    if (*suffix == 0) return {kind::unsatisfiable};
    const std::uint64_t length = std::min(*suffix, size);
    return {kind::partial, {size - length, length}};
  }

  const auto first = parse_position(header.substr(0, dash));
  const auto last = last_text.empty() ? beyond_any_file : parse_position(last_text);
  if (!first || !last || *last < *first) return whole;
  if (*first >= size) return {kind::unsatisfiable};
  return {kind::partial, {*first, std::min(*last, size - 1) - *first + 1}};
}

}  // namespace loopserve::http
