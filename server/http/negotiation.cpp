#include "server/http/negotiation.hpp"

#include <optional>

#include "server/http/text.hpp"

namespace loopserve::http {
namespace {

struct weighted {
  std::string_view name;
  unsigned weight = 1000;
};

/// A weight that cannot be read is zero, since nothing then says that the client accepts the thing.
unsigned parse_weight(std::string_view text) {
  const std::string_view whole = take_until(text, '.');
  if (whole == "1") return 1000;
  if (!whole.empty() && whole != "0") return 0;
  unsigned weight = 0;
  for (std::size_t place = 0; place < 3; ++place) {
    const char digit = place < text.size() ? text[place] : '0';
    if (digit < '0' || digit > '9') return 0;
    weight = weight * 10 + static_cast<unsigned>(digit - '0');
  }
  return weight;
}

weighted take_weighted(std::string_view& list) {
  std::string_view item = take_until(list, ',');
  weighted taken{trim(take_until(item, ';'))};
  while (!item.empty()) {
    std::string_view parameter = take_until(item, ';');
    if (equals_lowercase(trim(take_until(parameter, '=')), "q")) {
      taken.weight = parse_weight(trim(parameter));
    }
  }
  return taken;
}

}  // namespace

std::string_view to_string(coding which) {
  constexpr std::array<std::string_view, 3> names{"zstd", "br", "gzip"};
  return names[static_cast<std::size_t>(which)];
}

std::string_view suffix_of(coding which) {
  constexpr std::array<std::string_view, 3> suffixes{".zst", ".br", ".gz"};
  return suffixes[static_cast<std::size_t>(which)];
}

accepted_codings::accepted_codings(std::string_view header) {
  std::array<std::optional<unsigned>, all_codings.size()> named;
  std::optional<unsigned> identity;
  unsigned others = 0;
  while (!header.empty()) {
    auto [name, weight] = take_weighted(header);
    if (equals_lowercase(name, "x-gzip")) name = "gzip";
    if (name == "*") others = weight;
    if (equals_lowercase(name, "identity")) identity = weight;
    for (const coding each : all_codings) {
      if (equals_lowercase(name, to_string(each))) named[static_cast<std::size_t>(each)] = weight;
    }
  }
  for (std::size_t each = 0; each < named.size(); ++each) {
    const unsigned weight = named[each].value_or(others);
    weights_[each] = weight >= identity.value_or(others) ? weight : 0;
  }
}

unsigned accepted_codings::best_below(unsigned limit) const {
  unsigned best = 0;
  for (const unsigned weight : weights_) best = weight < limit ? std::max(best, weight) : best;
  return best;
}

unsigned named_weight(std::string_view accept, std::string_view lowercase_type) {
  while (!accept.empty()) {
    const auto [name, weight] = take_weighted(accept);
    if (equals_lowercase(name, lowercase_type)) return weight;
  }
  return 0;
}

}  // namespace loopserve::http
