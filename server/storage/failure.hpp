#pragma once

#include <cerrno>
#include <cstdint>

namespace loopserve::storage {

enum class failure : std::uint8_t {
  none,
  timeout,
  queue_full,
  overloaded,
  no_memory,         ///< of storage's own budget
  no_descriptors,    ///< the same
  out_of_resources,  ///< says the system
  no_root,
  too_large,
  io
};

inline failure failure_of(int error) {
  const bool ours = error == EMFILE || error == ENFILE || error == ENOMEM;
  return ours ? failure::out_of_resources : failure::io;
}

}  // namespace loopserve::storage
