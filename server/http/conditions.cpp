#include "server/http/conditions.hpp"

#include "server/http/text.hpp"

namespace loopserve::http {
namespace {

enum class comparison { strong, weak };

// A tag may hold a comma, but ours never do, so splitting at commas cannot lose a match.
bool list_matches(std::string_view list, std::string_view etag, comparison how) {
  if (list == etag || list == "*") return true;
  while (!list.empty()) {
    std::string_view tag = trim(take_until(list, ','));
    if (how == comparison::weak && tag.starts_with("W/")) tag.remove_prefix(2);
    if (tag == etag) return true;
  }
  return false;
}

bool proves_current(date given, const validators& current) {
  return given >= current.proven_from && (given == current.modified || given >= current.in_place);
}

}  // namespace

precondition evaluate_preconditions(const request& asked, const validators& current) {
  if (const std::string_view tags = asked[field::if_match]; !tags.empty()) {
    if (!list_matches(tags, current.etag, comparison::strong)) return precondition::failed;
  } else if (const std::string_view text = asked[field::if_unmodified_since]; !text.empty()) {
    const auto since = parse_date(text);
    if (since && !proves_current(*since, current)) return precondition::failed;
  }

  if (const std::string_view tags = asked[field::if_none_match]; !tags.empty()) {
    if (list_matches(tags, current.etag, comparison::weak)) return precondition::not_modified;
  } else if (const std::string_view text = asked[field::if_modified_since]; !text.empty()) {
    const auto since = parse_date(text);
    if (since && proves_current(*since, current)) return precondition::not_modified;
  }
  return precondition::proceed;
}

bool range_is_current(std::string_view if_range, const validators& current) {
  if (if_range.empty() || if_range == current.etag) return true;
  return current.proven_from == current.modified && parse_date(if_range) == current.modified;
}

}  // namespace loopserve::http
