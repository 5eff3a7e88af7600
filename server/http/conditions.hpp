#pragma once

#include <string>
#include <string_view>

#include "server/http/date.hpp"
#include "server/http/request.hpp"

namespace loopserve::http {

struct validators {
  std::string etag;  ///< strong, with its quotes
  date modified;
  /// A client that holds other content could present any date before this one, so such dates prove
  /// nothing. It is `modified`, unless that is known not to follow the content.
  date proven_from;
  /// When this version came to be at its path. A date between `modified` and this may be that of
  /// a version that it replaced, as in a rollback.
  date in_place;
};

enum class precondition { proceed, not_modified, failed };

/// For GET and HEAD, in the order of RFC 9110, section 13.2.2.
precondition evaluate_preconditions(const request& asked, const validators& current);

/// Whether a Range may be honoured, given the value of If-Range.
bool range_is_current(std::string_view if_range, const validators& current);

}  // namespace loopserve::http
