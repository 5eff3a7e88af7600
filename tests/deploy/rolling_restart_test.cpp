#include <array>
#include <csignal>

#include "tests/deploy/tools.hpp"
#include "tests/support/background_load.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

/// Two replicas behind HAProxy, which follows /readyz and never retries, so that it hides nothing.
class behind_a_balancer : public ::testing::Test {
 protected:
  void start_all(const std::string& shutdown_delay) {
    delay_ = shutdown_delay;
    root_.write("page", "page");
    set_mtime(root_.write("large", random_bytes(streamed_size)), long_ago);
    std::string settings =
        "defaults\n mode http\n retries 0\n timeout connect 10s\n timeout client 30s\n"
        " timeout server 30s\n timeout check 10s\n"
        "listen site\n bind " +
        loopback(port_) +
        "\n balance roundrobin\n"
        " option httpchk GET /readyz\n";
    for (replica& each : replicas_) {
      launch(each);
      settings += " server " + std::to_string(each.port) + ' ' + loopback(each.port) +
                  " check port " + std::to_string(each.admin_port) + " inter 200ms fall 2 rise 2\n";
    }
    balancer_.emplace(process_options{
        .command = {"haproxy", "-db", "-f", state_.write("haproxy.cfg", settings)}});
    ASSERT_TRUE(eventually([this] { return accepts_connections(port_); })) << balancer_->errors();
  }

  /// Returns the faults that clients saw.
  std::vector<std::string> restart_in_turn_under_load(int rounds) {
    background_load load(port_, {"/page", "/page", "/page", "/large"}, 8);
    for (int round = 0; round < rounds; ++round) {
      for (replica& each : replicas_) {
        EXPECT_TRUE(takes_traffic(each));
        stop(each);
        launch(each);
        EXPECT_TRUE(takes_traffic(each));
      }
    }
    std::cout << load.requests() << " requests\n";
    return load.finish();
  }

  /// The faults that clients see when one replica stops.
  std::vector<std::string> stop_one_under_load() {
    background_load load(port_, {"/page"}, 8);
    EXPECT_TRUE(takes_traffic(replicas_.front()));
    stop(replicas_.front());
    EXPECT_TRUE(eventually([this] { return contains(balancer_->errors(), "is DOWN"); }));
    return load.finish();
  }

 private:
  struct replica {
    std::uint16_t port = 0;
    std::uint16_t admin_port = 0;
    std::optional<daemon_process> process;
  };

  void launch(replica& each) {
    daemon_process& started = each.process.emplace(
        daemon_options{.arguments = {root_.path(), "--listen", loopback(each.port),
                                     "--admin-listen", loopback(each.admin_port),
                                     "--shutdown-delay", delay_, "--access-log", "off"}});
    each.port = started.port();
    each.admin_port = started.admin_port();
  }

  static void stop(replica& each) {
    each.process.value().signal(SIGTERM);
    EXPECT_EQ(each.process.value().wait(), 0);
  }

  static bool takes_traffic(replica& each) {
    return eventually([&] { return each.process.value().metric("http_requests_total") > 100; });
  }

  temp_dir root_;
  temp_dir state_;
  std::string delay_;
  std::uint16_t port_ = unused_port();
  std::array<replica, 2> replicas_;
  std::optional<child_process> balancer_;
};

TEST_F(behind_a_balancer, a_rolling_restart_fails_no_request) {
  start_all("2s");
  EXPECT_THAT(restart_in_turn_under_load(2), IsEmpty());
}

// Shows that the test above can fail, and that the delay is what makes it pass.
TEST_F(behind_a_balancer, stopping_without_the_delay_fails_requests) {
  start_all("0");
  EXPECT_THAT(stop_one_under_load(), Not(IsEmpty()));
}

}  // namespace
}  // namespace loopserve::testing
