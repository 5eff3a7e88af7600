#include "tests/support/daemon_test.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <stdexcept>

namespace loopserve::testing {
namespace {

constexpr int small_receive_buffer = 64 * kib;
constexpr std::size_t longest_explanation = 300;

std::string excerpt(std::string_view body) {
  return ::testing::PrintToString(std::string(body.substr(0, 60))) + " (" +
         std::to_string(body.size()) + " bytes)";
}

::testing::AssertionResult unexpected_reply(const response& reply) {
  return ::testing::AssertionFailure() << "got " << reply.status << ' ' << excerpt(reply.body)
                                       << (reply.complete ? "" : ", cut short");
}

}  // namespace

void daemon_test::start(const std::vector<std::string>& flags) {
  daemon_options options{.arguments = flags, .environment = {"LOOPSERVE_ACCESS_LOG=off"}};
  options.spoken = spoken_;
  options.arguments.push_back(root_.path());
  launch(options);
  server().port();
}

void daemon_test::launch(const daemon_options& options) { server_.emplace(options); }

void daemon_test::stop() {
  server().signal(SIGTERM);
  EXPECT_EQ(server().wait(), 0) << "the daemon's exit status";
}

void daemon_test::TearDown() {
  if (!server_) return;
  stop();
  if (HasFailure()) std::cerr << "The daemon's log:\n" << server_->errors().substr(0, 8 * kib);
  server_.reset();
}

daemon_process& daemon_test::server() {
  if (!server_) throw std::logic_error("the test has not started the daemon");
  return *server_;
}

http_client daemon_test::connect() { return server().connect(); }

response daemon_test::get(const std::string& target, const header_list& headers) {
  return server().get(target, headers);
}

response daemon_test::get_cached(const std::string& target) {
  const double hits = server().metric("cache_hits_total");
  response reply;
  const bool cached = eventually([&] {
    reply = get(target);
    return server().metric("cache_hits_total") > hits;
  });
  if (!cached) throw std::runtime_error(target + " never came from the cache");
  return reply;
}

http_client daemon_test::begin_download(const std::string& target) {
  http_client client = server().connect(small_receive_buffer);
  client.send({.target = target});
  const int status = client.receive_head().status;
  if (status != 200) throw std::runtime_error(target + " got " + std::to_string(status));
  return client;
}

void daemon_test::write_settled(const std::filesystem::path& relative,
                                std::string_view content) const {
  set_mtime(root_.write(relative, content), long_ago);
}

response finish_download(http_client& client) {
  response reply{.status = 200};
  client.receive_rest(reply);
  return reply;
}

::testing::AssertionResult delivers(const response& reply, std::string_view body, int status) {
  if (reply.complete && reply.status == status && reply.body == body) {
    return ::testing::AssertionSuccess();
  }
  return unexpected_reply(reply) << "; wanted " << status << ' ' << excerpt(body)
                                 << "; they agree for "
                                 << std::ranges::mismatch(body, reply.body).in1 - body.begin()
                                 << " bytes";
}

::testing::AssertionResult refuses(const response& reply, int status) {
  const std::string type = reply.header("content-type");
  const bool explained = !reply.body.empty() && reply.body.size() <= longest_explanation;
  if (reply.complete && reply.status == status && type.starts_with("text/plain") && explained) {
    return ::testing::AssertionSuccess();
  }
  return unexpected_reply(reply) << " as `" << type << "`; wanted " << status
                                 << " with a short reason in plain text";
}

}  // namespace loopserve::testing
