#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <loopserve/stall.hpp>

// Stalls as the daemon shows them. The request is named by its path alone, since a query string
// may hold a credential.
namespace loopserve::admin {

/// describe(), and the request if there was one. One line.
std::string stall_summary(const stall& record);
std::string stalls_as_json(const std::vector<stall>& records);
std::string stalls_as_text(const std::vector<stall>& records);

/// Chooses the stalls that go to the log. For one thread.
class stall_log_filter {
 public:
  /// The line to log, with the stack; empty if there have been too many.
  std::optional<std::string> line_for(const stall& record);

 private:
  struct allowance {
    time_point repaid;  ///< when the lines so far will have been earned
    std::uint64_t left_out = 0;
  };

  // One for each cause, so that a host's noise cannot crowd out the daemon's own stalls.
  std::array<allowance, all_stall_causes.size()> allowances_;
};

}  // namespace loopserve::admin
