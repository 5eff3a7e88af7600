#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

// What the kernel says about another process, as a check on what that process says of itself.
namespace loopserve::testing {

std::size_t resident_bytes(pid_t process);
std::size_t peak_resident_bytes(pid_t process);
std::size_t thread_count(pid_t process);
bool is_traced(pid_t process);
double cpu_seconds(pid_t process);

/// What each descriptor refers to: a path, or the like of `socket:[123]`.
std::vector<std::string> open_descriptors(pid_t process);
bool has_open(pid_t process, const std::filesystem::path& file);

/// Sets the soft limit on descriptors, and returns the one before.
std::size_t limit_descriptors(pid_t process, std::size_t limit);

}  // namespace loopserve::testing
