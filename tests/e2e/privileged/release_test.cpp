// What the daemon lets go of when a client resets or it is told to stop, while something hangs.

#include <csignal>

#include "tests/e2e/privileged/frozen_thread.hpp"
#include "tests/e2e/privileged/volume_test.hpp"
#include "tests/support/at_rest.hpp"

namespace loopserve::testing {
namespace {

class hung_exit : public volume_test {
 protected:
  /// Leaves the daemon with a thread stuck in a download, a file whose close will hang, and clients
  /// on both ports.
  void entangle(const std::string& grace) {
    volume_ = &mount("volume");
    for (const char* name : {"stuck", "open"}) {
      set_mtime(volume_->backing().write(name, std::string(unbufferable_size, 'x')), long_ago);
    }
    daemon_.emplace(daemon_options{
        .arguments = {root().path(), "--shutdown-grace", grace, "--disk-timeout", "1h"}});
    for (const char* target : {"/volume/open", "/volume/stuck"}) {
      clients_.push_back(daemon_->connect(64 * kib));
      clients_.back().send({.target = target});
      ASSERT_EQ(clients_.back().receive_head().status, 200);
    }
    volume_->hang("flush,release");
    volume_->hang("all", "/stuck");
    while (volume_->counts("/stuck").at("held") == 0) {
      if (clients_.back().wire().readable_within(10ms)) clients_.back().wire().read_some(mib);
    }
    clients_.emplace_back(daemon_->admin_port()).get("/healthz");
  }

  void begin_to_stop() {
    daemon_->signal(SIGTERM);
    ASSERT_TRUE(daemon_->logs("shutting down"));
  }

  void expect_everything_released() {
    ASSERT_TRUE(daemon_->logs("stopped"));
    for (http_client& each : clients_) EXPECT_NO_THROW(each.wire().read_to_end());
    const daemon_options successor{
        .arguments = {root().path(), "--listen", "127.0.0.1:" + std::to_string(daemon_->port()),
                      "--admin-listen", "127.0.0.1:" + std::to_string(daemon_->admin_port())}};
    launch(successor);
    EXPECT_EQ(get("/absent").status, 404);
    EXPECT_TRUE(daemon_->running()) << "the kernel should have been unable to end it";
    volume_->heal();
  }

  void TearDown() override {
    volume_test::TearDown();
    daemon_.reset();
  }

  daemon_process& daemon() { return daemon_.value(); }

 private:
  volume_controller* volume_ = nullptr;
  std::optional<daemon_process> daemon_;
  std::vector<http_client> clients_;
};

TEST_F(hung_exit, frees_ports_and_clients_at_the_end_of_the_grace) {
  entangle("100ms");
  begin_to_stop();
  expect_everything_released();
  EXPECT_EQ(daemon().wait(), 0);
}

TEST_F(hung_exit, frees_them_at_a_second_signal) {
  entangle("1h");
  begin_to_stop();
  daemon().signal(SIGINT);
  expect_everything_released();
  EXPECT_EQ(daemon().wait(), 128 + SIGINT);
}

TEST_F(hung_exit, frees_them_at_a_second_signal_when_the_loop_is_stuck) {
  entangle("1h");
  const frozen_thread loop(daemon().pid());
  begin_to_stop();
  daemon().signal(SIGTERM);
  expect_everything_released();
  EXPECT_EQ(daemon().wait(), 128 + SIGTERM);
}

TEST_F(hung_exit, frees_them_after_the_grace_when_the_loop_is_stuck) {
  entangle("100ms");
  const frozen_thread loop(daemon().pid());
  begin_to_stop();
  expect_everything_released();
  EXPECT_EQ(daemon().wait(), 1);
  EXPECT_THAT(daemon().errors(), HasSubstr("the loop is stuck"));
}

class hung_resets : public volume_test, public ::testing::WithParamInterface<protocol> {};

TEST_P(hung_resets, free_their_connections_before_storage_answers) {
  volume_controller& volume = mount("volume");
  const std::vector<std::string> names = write_spread(volume.backing(), 4);
  speak(GetParam());
  start({"--disk-timeout", "1h"});
  volume.hang("open");
  std::vector<http_client> clients = request_each("/volume/", names);
  clients.front().send({.target = "/volume/" + names.back()});
  ASSERT_TRUE(eventually([&] { return volume.counts().at("held") == names.size(); }));

  for (http_client& each : clients) each.wire().reset();
  EXPECT_EQ(server().await_metric(0, "http_connections"), 0);
  EXPECT_TRUE(eventually([&] { return socket_count(server().pid()) == 2; }));
  volume.heal();
  EXPECT_TRUE(comes_to_rest(server(), root().path()));
}

INSTANTIATE_TEST_SUITE_P(each_protocol, hung_resets,
                         ::testing::Values(protocol::http1, protocol::tls, protocol::h2));

}  // namespace
}  // namespace loopserve::testing
