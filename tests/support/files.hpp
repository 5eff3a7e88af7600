#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>

#include "tests/support/posix.hpp"

namespace loopserve::testing {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;

/// 2020-01-01T00:00:00Z: the date of a file that has long been left alone.
inline constexpr std::time_t long_ago = 1'577'836'800;

descriptor open_file(const std::filesystem::path& file, int flags);
void write_all(const descriptor& output, std::string_view bytes);

std::string read_file(const std::filesystem::path& file);
/// Creates or truncates, then writes: what `cp` does.
void write_file(const std::filesystem::path& file, std::string_view content);
/// Overwrites or extends, without truncating.
void write_at(const std::filesystem::path& file, std::uint64_t offset, std::string_view content);
void set_mtime(const std::filesystem::path& file, std::time_t seconds);

/// Bytes that depend only on the seed, and in which a misplaced block shows.
std::string random_bytes(std::size_t size, std::uint64_t seed = 1);

}  // namespace loopserve::testing
