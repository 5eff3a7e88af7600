#include <cerrno>

#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

/// A daemon whose root is a faulty volume.
class probes : public volume_test {
 protected:
  void SetUp() override {
    volume_test::SetUp();
    volume_ = &mount("volume");
    volume_->backing().write("page", "page");
  }

  volume_controller& volume() { return *volume_; }

  void serve_volume() {
    launch(
        {.arguments = {root() / "volume", "--health-path", "/ready", "--disk-timeout", "500ms"}});
  }

  /// Whether /readyz and its mirror both come to have this status, with /healthz passing.
  bool readiness_becomes(int status) {
    return eventually([&] { return server().admin_get("/readyz").status == status; }) &&
           get("/ready").status == status && server().admin_get("/healthz").status == 200;
  }

 private:
  volume_controller* volume_ = nullptr;
};

TEST_F(probes, are_unready_but_alive_until_the_root_first_opens) {
  volume().hang("all");
  serve_volume();
  EXPECT_TRUE(refuses(server().admin_get("/readyz"), 503));
  EXPECT_EQ(server().admin_get("/healthz").status, 200);

  volume().heal();
  EXPECT_TRUE(readiness_becomes(200));
}

TEST_F(probes, are_unready_but_alive_while_the_mount_is_dead) {
  serve_volume();
  ASSERT_TRUE(readiness_becomes(200));
  for (const int error : {ENOTCONN, ESTALE}) {
    volume().fail("all", error);
    EXPECT_TRUE(readiness_becomes(503)) << "errno " << error;
    volume().heal();
    EXPECT_TRUE(readiness_becomes(200)) << "errno " << error;
    EXPECT_TRUE(delivers(get("/page"), "page"));
  }
}

TEST_F(probes, both_pass_while_storage_hangs) {
  serve_volume();
  get_cached("/page");
  volume().hang("all");
  ASSERT_TRUE(eventually([this] { return server().metric("pool_stuck_threads") > 0; }));

  const auto a_probe_fails = [this] {
    return server().admin_get("/readyz").status != 200 ||
           server().admin_get("/healthz").status != 200;
  };
  // Longer than --unhealthy-after, and than two checks of the root.
  EXPECT_FALSE(eventually(a_probe_fails, 2500ms));
  EXPECT_TRUE(delivers(get("/page"), "page"));
}

}  // namespace
}  // namespace loopserve::testing
