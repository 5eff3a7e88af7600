#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

namespace loopserve::storage {

/// Lets the jobs of other queues touch a mount one at a time, so that a hung mount holds at most
/// one thread that is not its own.
class mount_gates {
 public:
  class pass {
   public:
    /// Blocks while another holds the pass. Throws os_error once that one seems stuck.
    pass(mount_gates& gates, std::string mount_point);
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;
    ~pass();

   private:
    mount_gates* gates_;
    std::string mount_point_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::map<std::string, std::chrono::steady_clock::time_point> held_since_;
};

}  // namespace loopserve::storage
