#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace loopserve {

/// The daemon cannot start. `what()` is one line that names the thing, the cause and the mend.
class startup_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline std::string describe_errno(int code) { return std::generic_category().message(code); }

}  // namespace loopserve
