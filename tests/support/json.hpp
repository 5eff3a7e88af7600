#pragma once

#include <map>
#include <string>
#include <string_view>

namespace loopserve::testing {

/// A document's scalars by dotted path, such as `data.result.0.value`. Strings lose their quotes.
using flat_json = std::map<std::string, std::string>;

/// Throws unless the text is strictly valid JSON.
flat_json parse_json(std::string_view text);

}  // namespace loopserve::testing
