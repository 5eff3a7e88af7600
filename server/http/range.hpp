#pragma once

#include <cstdint>
#include <string_view>

namespace loopserve::http {

struct byte_range {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  bool operator==(const byte_range&) const = default;
};

struct range_selection {
  enum class kind { whole, partial, unsatisfiable };

  kind what = kind::whole;
  byte_range bytes;
};

/// What to send of `size` bytes, given the value of Range. As RFC 9110 allows, a header that is
/// malformed or asks for several ranges is ignored.
range_selection select_range(std::string_view header, std::uint64_t size);

}  // namespace loopserve::http
