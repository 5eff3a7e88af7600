#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace loopserve::admin {

/// The header in which /debug/doctor gives the number of its findings, whatever the format.
inline constexpr std::string_view findings_header = "Loopserve-Findings";

struct question {
  std::string address;  ///< numeric; a wildcard means this machine
  std::uint16_t port = 0;
  std::string_view target;
  std::string token;
  std::chrono::seconds timeout{3};
};

struct answer {
  unsigned status = 0;
  std::string body;
  std::string findings;  ///< the value of `findings_header`
};

/// One GET to an admin port. Throws std::runtime_error, with the cause and the mend.
answer fetch(const question& asked);

}  // namespace loopserve::admin
