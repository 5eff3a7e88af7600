#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "server/http/conditions.hpp"

namespace loopserve::storage {

/// Finds out when a file's mtime does not follow its content, so that a client that validates by
/// date alone is not told that its old copy is current. Outlasts the cache's entries.
class date_history {
 public:
  static constexpr std::size_t most_records = std::size_t{1} << 16U;
  static constexpr std::size_t bytes_of_a_record = 16;

  explicit date_history(std::size_t records = most_records) : records_(records) {}

  /// Sets `proven_from`, given the version that is at `path` at time `now`.
  void judge(std::string_view path, http::validators& version, http::date now);

 private:
  struct record {
    std::uint32_t path_tag = 0;
    std::uint32_t content_tag = 0;
    /// The latest date that a client can have of the last version seen.
    std::uint32_t latest_date = 0;
    /// Kept when another path takes the record over, which errs towards a needless download.
    std::uint32_t proven_from = 0;
  };

  static_assert(sizeof(record) == bytes_of_a_record);

  std::vector<record> records_;
};

}  // namespace loopserve::storage
