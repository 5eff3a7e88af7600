#pragma once

#include <list>
#include <string>
#include <vector>

#include "tests/support/daemon_test.hpp"
#include "tests/support/volume_controller.hpp"

namespace loopserve::testing {

/// A served folder on the local disk, with faulty volumes mounted below it.
class volume_test : public daemon_test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// By default the kernel caches no attributes or names, so that every fault is felt at once.
  volume_controller& mount(const std::string& folder, const std::string& cache_seconds = "0");
  /// Selects the pool's series for the volume mounted at that folder.
  label_set on_mount(const std::string& folder) const { return {{"mount", root() / folder}}; }

  /// Makes files that each contain their own name, in a folder each because the kernel looks up
  /// one name at a time per folder. Returns those names.
  static std::vector<std::string> write_spread(const temp_dir& place, std::size_t count);
  /// One client for each name, with its request sent.
  std::vector<http_client> request_each(const std::string& prefix,
                                        const std::vector<std::string>& names);

 private:
  std::list<volume_controller> volumes_;
};

/// Whether the reply is a 503 that says when to try again.
::testing::AssertionResult asks_to_retry(const response& reply);

}  // namespace loopserve::testing
