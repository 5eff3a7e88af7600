#pragma once

#include <cstdint>
#include <string>

namespace loopserve::detail {

/// The name of the function that holds `address`, or failing that "file+0xoffset". The symbol
/// table is enough. It reads the program's files, so it can be slow.
std::string function_name(std::uintptr_t address);

}  // namespace loopserve::detail
