#pragma once

#include <cstdint>
#include <string_view>

#include <boost/container/small_vector.hpp>

namespace loopserve::http {

inline constexpr std::size_t most_ranges = 200;

struct byte_range {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return offset + length; }
  bool operator==(const byte_range&) const = default;
};

struct range_selection {
  enum class kind { whole, partial, unsatisfiable };

  kind what = kind::whole;
  bool too_many = false;
  /// If partial. They never overlap, so together they are no longer than the file.
  boost::container::small_vector<byte_range, 1> parts;
};

/// What to send of `size` bytes, given the value of Range. As RFC 9110 allows, a header that is
/// malformed or names more than `most_ranges` is ignored.
range_selection select_ranges(std::string_view header, std::uint64_t size);

}  // namespace loopserve::http
