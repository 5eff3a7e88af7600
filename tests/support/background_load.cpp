#include "tests/support/background_load.hpp"

#include <stdexcept>
#include <utility>

#include "tests/support/http_client.hpp"

namespace loopserve::testing {

background_load::background_load(std::uint16_t port, std::vector<std::string> targets,
                                 std::size_t clients, protocol spoken)
    : spoken_(spoken), targets_(std::move(targets)) {
  for (std::size_t i = 0; i < clients; ++i) {
    const std::size_t first_target = i * targets_.size() / clients;
    clients_.emplace_back([this, port, first_target](const std::stop_token& stop) {
      run_client(stop, port, first_target);
    });
  }
}

std::vector<std::string> background_load::finish() {
  clients_.clear();
  return faults_;
}

void background_load::run_client(const std::stop_token& stop, std::uint16_t port,
                                 std::size_t first_target) {
  try {
    http_client client(port, spoken_);
    for (std::size_t i = first_target; !stop.stop_requested(); ++i, ++requests_) {
      const std::string& target = targets_[i % targets_.size()];
      const response reply = client.get(target);
      if (!reply.complete) throw std::runtime_error(target + " was cut short");
      if (reply.status >= 500) {
        throw std::runtime_error(target + " got " + std::to_string(reply.status));
      }
    }
  } catch (const std::exception& fault) {
    const std::lock_guard lock(faults_mutex_);
    faults_.emplace_back(fault.what());
  }
}

}  // namespace loopserve::testing
