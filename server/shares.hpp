#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "server/transport/connection_host.hpp"

namespace loopserve {

/// What the system lets the process have.
struct allowance {
  std::uint64_t descriptors = 0;
  std::uint64_t machine_memory = 0;
  std::optional<std::uint64_t> cgroup_memory;

  static allowance of_this_process();
};

/// The memory limit and the descriptor limit, shared out so that no part can starve another.
struct shares {
  shares(const config::settings& settings, const allowance& given);

  /// One line for the operator.
  std::string describe() const;

  std::uint64_t memory = 0;
  std::uint64_t cache = 0;
  /// For what storage has under way.
  std::uint64_t work = 0;
  std::size_t threads = 0;
  std::size_t open_files = 0;
  transport::server_limits serving;
  transport::server_limits admin;
  /// Settings that could not be honoured in full.
  std::vector<std::string> warnings;

 private:
  void share_memory(const config::settings& settings, const allowance& given);
  void share_descriptors(const config::settings& settings, std::uint64_t descriptors);
};

}  // namespace loopserve
