#include "tests/deploy/containers/container.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

/// A Debian system of its own, booted by systemd, with no network but its own loopback.
class installed_deb : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(eventually([this] { return succeeds("systemctl is-active basic.target"); }));
  }

  bool succeeds(const std::string& command) const {
    return machine_.exec({"sh", "-c", command}).status == 0;
  }

  /// Waits for the command to print the text, on either stream.
  ::testing::AssertionResult prints(const std::string& command, const std::string& text) const {
    std::string printed;
    const bool found = eventually([&] {
      printed = machine_.exec({"sh", "-c", "exec 2>&1; " + command}).output;
      return contains(printed, text);
    });
    if (found) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure()
           << printed << machine_.exec({"journalctl", "-n", "30"}).output;
  }

 private:
  // Without CAP_SYS_ADMIN systemd would leave out the unit's mount restrictions.
  container machine_{"deb", {"--network=none", "--systemd=always", "--cap-add=SYS_ADMIN"}};
};

TEST_F(installed_deb, serves_under_its_hardened_unit_until_it_is_removed) {
  EXPECT_FALSE(succeeds("systemctl is-active loopserve"));
  ASSERT_TRUE(
      succeeds("echo hello >/var/www/html/index.html && "
               "echo 'drills = true' >>/etc/loopserve/loopserve.toml && "
               "sed -i s/:8080/:80/ /etc/loopserve/loopserve.toml"));
  ASSERT_TRUE(succeeds("systemctl enable --now loopserve"));
  ASSERT_TRUE(prints("busybox wget -q -O - http://127.0.0.1/", "hello"));

  const std::string process = "/proc/$(systemctl show -P MainPID loopserve)";
  EXPECT_TRUE(prints("stat -c user=%U " + process, "user=loopserve"));
  EXPECT_TRUE(prints("cat " + process + "/mounts | grep ' / ' | tail -n 1", " ro,"));
  // systemd's exposure score, in tenths: 0 is the tightest, and a unit with no sandbox gets 96.
  EXPECT_TRUE(succeeds("systemctl reload loopserve"));
  EXPECT_TRUE(prints("journalctl -u loopserve", "reloaded the rules"));
  EXPECT_TRUE(succeeds("systemd-analyze security --threshold=20 loopserve"));

  EXPECT_TRUE(
      succeeds("busybox wget -q -O - --post-data '' "
               "'http://127.0.0.1:9464/debug/drill?kind=sleep&phase=check&ms=300'"));
  EXPECT_TRUE(prints("loopserve stalls", "sleep_for_drill"));

  ASSERT_TRUE(succeeds("dpkg --remove loopserve"));
  EXPECT_TRUE(prints("journalctl -u loopserve", "Deactivated successfully"));
  EXPECT_TRUE(succeeds("grep drills /etc/loopserve/loopserve.toml"));
}

}  // namespace
}  // namespace loopserve::testing
