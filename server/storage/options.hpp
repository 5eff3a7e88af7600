#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <loopserve/time.hpp>

#include "server/storage/budget.hpp"

namespace loopserve::storage {

struct store_options {
  std::string root;  ///< absolute, with no final slash
  std::uint64_t cache_size = 0;
  duration disk_timeout = std::chrono::seconds{10};
  std::vector<std::string> secrets;
  /// Folders outside the root that links may lead to.
  std::vector<std::string> link_targets;
  /// For all that storage holds besides the cache and the bodies of responses. Less than 4 MiB
  /// counts as that.
  std::uint64_t work_memory = unlimited;
  /// Descriptors, of large files and of running jobs. Fewer than 32 count as that.
  std::uint64_t most_open_files = unlimited;
  /// A mount on which every job waits longer than this is overloaded. With zero, none ever is.
  duration overload_delay = std::chrono::milliseconds{250};
};

}  // namespace loopserve::storage
