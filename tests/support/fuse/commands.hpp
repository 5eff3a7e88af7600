#pragma once

#include <string>

#include "tests/support/fuse/fault_table.hpp"

namespace loopserve::fault_volume {

/// Carries out one line of the protocol described in main.cpp, and returns the reply.
std::string execute(fault_table& faults, const std::string& line);

}  // namespace loopserve::fault_volume
