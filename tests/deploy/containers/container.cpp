#include "tests/deploy/containers/container.hpp"

#include <iostream>
#include <stdexcept>

namespace loopserve::testing {
namespace {

std::vector<std::string> joined(std::vector<std::string> words,
                                const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string first_line(const process_result& result) {
  if (result.status != 0) throw std::runtime_error("podman failed: " + result.errors);
  return result.output.substr(0, result.output.find('\n'));
}

}  // namespace

process_result podman(const std::vector<std::string>& arguments) {
  return run({.command = joined({"podman", "--runtime", "runc"}, arguments)});
}

std::string test_image(const std::string& tag) { return IMAGE ":" + tag; }

container::container(const std::string& tag, const std::vector<std::string>& flags) {
  // podman's default limits can be above the machine's own. The timeout ends a container whose
  // test was killed.
  const std::vector<std::string> start{"run",
                                       "--detach",
                                       "--pull=never",
                                       "--timeout=150",
                                       "--ulimit=nofile=1024:4096",
                                       "--ulimit=nproc=4096:4096"};
  id_ = first_line(podman(joined(joined(start, flags), {test_image(tag)})));
}

container::~container() {
  try {
    first_line(podman({"rm", "--force", "--time=0", id_}));
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
  }
}

process_result container::exec(const std::vector<std::string>& command) const {
  return podman(joined({"exec", id_}, command));
}

std::string container::inspect(const std::string& field) const {
  return first_line(podman({"inspect", "--format", "{{" + field + "}}", id_}));
}

std::string container::log() const { return podman({"logs", id_}).errors; }

}  // namespace loopserve::testing
