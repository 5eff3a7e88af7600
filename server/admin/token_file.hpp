#pragma once

#include <filesystem>
#include <string>

namespace loopserve::admin {

/// The token in a file, without the byte order mark, blank lines and line ends that editors add.
/// Empty if `file` is. Throws startup_error.
std::string read_token(const std::filesystem::path& file);

}  // namespace loopserve::admin
