#pragma once

#include "config/command_line.hpp"

// The commands that ask a running daemon. Each prints its answer and returns the exit status.
namespace loopserve {

int ask_health(const config::invocation& asked);
int ask_doctor(const config::invocation& asked);
int ask_stalls(const config::invocation& asked);
int ask_trace(const config::invocation& asked);

}  // namespace loopserve
