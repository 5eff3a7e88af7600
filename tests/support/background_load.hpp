#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/protocol.hpp"

namespace loopserve::testing {

/// Clients that ask for the targets in turn, one request at a time each, until stopped.
class background_load {
 public:
  background_load(std::uint16_t port, std::vector<std::string> targets, std::size_t clients = 2,
                  protocol spoken = protocol_under_test());

  std::uint64_t requests() const { return requests_; }

  /// Stops the clients. Returns their faults: broken transfers, and statuses of 500 or more.
  std::vector<std::string> finish();

 private:
  void run_client(const std::stop_token& stop, std::uint16_t port, std::size_t first_target);

  protocol spoken_;
  std::vector<std::string> targets_;
  std::atomic<std::uint64_t> requests_ = 0;
  std::mutex faults_mutex_;
  std::vector<std::string> faults_;
  // Last, so that the threads end before what they use is destroyed.
  std::vector<std::jthread> clients_;
};

}  // namespace loopserve::testing
