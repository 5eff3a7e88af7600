#pragma once

#include <string>
#include <vector>

#include "tests/support/child_process.hpp"

namespace loopserve::testing {

/// Runs podman with the runtime that works on both versions of cgroups.
process_result podman(const std::vector<std::string>& arguments);

/// One of the images that images.sh makes.
std::string test_image(const std::string& tag);

/// A running container, removed with this object.
class container {
 public:
  container(const std::string& tag, const std::vector<std::string>& flags);
  ~container();
  container(const container&) = delete;
  container& operator=(const container&) = delete;

  const std::string& id() const { return id_; }
  process_result exec(const std::vector<std::string>& command) const;
  /// A field of `podman inspect`, such as `.State.Pid`.
  std::string inspect(const std::string& field) const;
  std::string log() const;

 private:
  std::string id_;
};

}  // namespace loopserve::testing
