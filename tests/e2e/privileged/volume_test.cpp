#include "tests/e2e/privileged/volume_test.hpp"

#include <sched.h>
#include <sys/mount.h>

namespace loopserve::testing {

void volume_test::SetUp() {
  // Mounts in a namespace of our own vanish with this process, however it ends, and other
  // programs never stumble into a hung one.
  checked(::unshare(CLONE_NEWNS), "these tests need root: unshare");
  checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount --make-rprivate");
}

void volume_test::TearDown() {
  // A process cannot exit while it has a call inside a hung volume.
  for (volume_controller& volume : volumes_) volume.heal();
  daemon_test::TearDown();
}

volume_controller& volume_test::mount(const std::string& folder, const std::string& cache_seconds) {
  const std::vector<std::string> flags{"--attr-timeout", cache_seconds, "--entry-timeout",
                                       cache_seconds};
  return volumes_.emplace_back(root() / folder, flags);
}

std::vector<std::string> volume_test::write_spread(const temp_dir& place, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    names.push_back(std::to_string(i) + "/file");
    place.write(names.back(), names.back());
  }
  return names;
}

std::vector<http_client> volume_test::request_each(const std::string& prefix,
                                                   const std::vector<std::string>& names) {
  std::vector<http_client> clients;
  for (const std::string& name : names) {
    clients.push_back(connect());
    clients.back().send({.target = prefix + name});
  }
  return clients;
}

::testing::AssertionResult asks_to_retry(const response& reply) {
  if (reply.status == 503 && !reply.has("retry-after")) {
    return ::testing::AssertionFailure() << "a 503 with no Retry-After";
  }
  return refuses(reply, 503);
}

}  // namespace loopserve::testing
