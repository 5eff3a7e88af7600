#pragma once

#include <cstdint>
#include <string>

namespace loopserve::detail {

/// The name of the function that holds `address`, or failing that "file+0xoffset". The symbol
/// table is enough. The first call reads the program's files, and can be slow.
std::string function_name(std::uintptr_t address);

}  // namespace loopserve::detail
