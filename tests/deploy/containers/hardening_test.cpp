#include "tests/deploy/containers/container.hpp"
#include "tests/deploy/tools.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

TEST(shipped_binary, is_hardened_in_the_image_and_in_the_deb) {
  for (const std::string tag : {"daemon", "deb"}) {
    const container running(tag, {"--network=none"});
    const temp_dir scratch;
    ASSERT_EQ(podman({"cp", running.id() + ":/usr/bin/loopserve", scratch / "copy"}).status, 0);
    child_process check({.command = {in_source("tests/deploy/hardening.sh"), scratch / "copy"}});
    EXPECT_EQ(check.wait(), 0) << tag << ": " << check.output() << check.errors();
  }
}

}  // namespace
}  // namespace loopserve::testing
