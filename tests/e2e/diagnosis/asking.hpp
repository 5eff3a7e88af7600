#pragma once

#include <string>
#include <vector>

#include "tests/support/daemon_test.hpp"
#include "tests/support/json.hpp"

// Questions to a running daemon's admin port.
namespace loopserve::testing {

/// The objects of the array `key` in the JSON at `target`.
std::vector<flat_json> listed_at(daemon_process& daemon, const std::string& target,
                                 const std::string& key);
std::vector<flat_json> stalls_of(daemon_process& daemon);
/// The first stall whose `field` has that value. Throws if none comes.
flat_json await_stall(daemon_process& daemon, const std::string& field, const std::string& value);
/// A stall's function names, one a line.
std::string stack_of(const flat_json& stall);
double number_in(const flat_json& object, const std::string& field);

response post_drill(daemon_process& daemon, const std::string& query,
                    const header_list& headers = {});

/// Runs a command such as `loopserve doctor` against the daemon.
process_result ask(daemon_process& daemon, std::vector<std::string> words);

bool doctor_finds(daemon_process& daemon, const std::string& kind);
/// Waits for the finding, checks that the metric, the log and the command agree on it, and returns
/// its evidence.
std::string await_finding(daemon_process& daemon, const std::string& kind);

}  // namespace loopserve::testing
