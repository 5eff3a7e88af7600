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
  const auto* const end = std::from_chars(digits.begin(), digits.end(), value).ptr;
  if (digits.empty() || end != digits.end()) return std::nullopt;
  return value;
}

/// Null if malformed; of length zero if it lies outside the file.
std::optional<byte_range> parse_range(std::string_view text, std::uint64_t size) {
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::string_view last_text = text.substr(dash + 1);

  if (dash == 0) {
    const auto suffix = parse_position(last_text);
    if (!suffix) return std::nullopt;
    const std::uint64_t length = std::min(*suffix, size);
    return byte_range{size - length, length};
  }
  const auto first = parse_position(text.substr(0, dash));
  const auto last = last_text.empty() ? beyond_any_file : parse_position(last_text);
  if (!first || !last || *last < *first) return std::nullopt;
  if (*first >= size) return byte_range{};
  return byte_range{*first, std::min(*last, size - 1) - *first + 1};
}

/// Keeps the client's order, but joins ranges that overlap.
void add_range(range_selection& selection, byte_range added) {
  for (auto each = selection.parts.begin(); each != selection.parts.end();) {
    if (each->offset < added.end() && added.offset < each->end()) {
      const std::uint64_t start = std::min(each->offset, added.offset);
      added = {start, std::max(each->end(), added.end()) - start};
      each = selection.parts.erase(each);
    } else {
      ++each;
    }
  }
  selection.parts.push_back(added);
  selection.what = range_selection::kind::partial;
}

}  // namespace

range_selection select_ranges(std::string_view header, std::uint64_t size) {
  // No range of an empty file can be written down, and players that ask for `0-` choke on a 416.
  if (size == 0 || !equals_lowercase(take_until(header, '='), "bytes")) return {};

  range_selection selection{range_selection::kind::unsatisfiable};
  std::size_t count = 0;
  while (!header.empty()) {
    const std::string_view text = trim(take_until(header, ','));
    if (text.empty()) continue;
    const auto range = parse_range(text, size);
    if (!range) return {};
    if (++count > most_ranges) return {.too_many = true};
    if (range->length != 0) add_range(selection, *range);
  }
  return count == 0 ? range_selection{} : selection;
}

}  // namespace loopserve::http
