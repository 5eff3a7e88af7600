#pragma once

#include <stdexcept>

namespace loopserve::config {

/// A mistake in the settings. `what()` is one line that names the thing, the cause and the mend.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace loopserve::config
