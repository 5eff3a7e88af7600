#include <sched.h>

#include "tests/e2e/diagnosis/asking.hpp"

namespace loopserve::testing {
namespace {

const std::vector<std::string> guarded_pages{
    "/",          "/page.js", "/debug/stalls", "/debug/trace", "/debug/doctor", "/debug/requests",
    "/debug/live"};

using admin_access = daemon_test;

int status_with_host(daemon_process& daemon, const std::string& host) {
  http_client client(daemon.admin_port());
  client.wire().send("GET /debug/stalls HTTP/1.1\r\nHost: " + host + "\r\n\r\n");
  return client.receive().status;
}

TEST_F(admin_access, is_given_to_loopback_with_a_loopback_host) {
  start();
  for (const std::string& page : guarded_pages) EXPECT_EQ(server().admin_get(page).status, 200);
  for (const char* host : {"127.0.0.1:1", "127.8.9.1", "[::1]:9464", "LocalHost:80"}) {
    EXPECT_EQ(status_with_host(server(), host), 200) << host;
  }
  for (const char* host : {"example.org", "localhost.example.org", "127.0.0.1.example.org", ""}) {
    EXPECT_THAT(status_with_host(server(), host), AnyOf(400, 403)) << host;
  }
  EXPECT_THAT(server().errors(), Not(HasSubstr("/login")));
}

TEST_F(admin_access, is_refused_through_a_proxy_with_the_way_in) {
  start();
  http_client client(server().admin_port());
  for (const char* field : {"X-Forwarded-For", "Forwarded", "Via", "X-Real-IP"}) {
    const response reply = client.get("/debug/stalls", {{field, "192.0.2.7"}});
    EXPECT_TRUE(refuses(reply, 403)) << field;
    EXPECT_THAT(reply.body, HasSubstr("--admin-token-file"));
    EXPECT_EQ(client.get("/metrics", {{field, "192.0.2.7"}}).status, 200);
  }
}

TEST_F(admin_access, is_given_to_the_token_which_is_never_served) {
  start({"--admin-token-file", root().write("token.txt", "s3cret\r\n")});
  const auto status_with = [&](const std::string& credentials) {
    return http_client(server().admin_port())
        .get("/debug/stalls", {{"Via", "proxy"}, {"Authorization", credentials}})
        .status;
  };
  EXPECT_EQ(status_with("Bearer s3cret"), 200);
  EXPECT_EQ(status_with("bearer  s3cret"), 200);
  EXPECT_EQ(status_with("Basic bWU6czNjcmV0"), 200) << "me:s3cret";
  for (const char* wrong : {"Bearer", "Bearer s3cre", "Bearer s3crets3cret", "Bearer S3CRET",
                            "s3cret", "Basic", "Basic !!!", "Basic czNjcmV0Og=="}) {
    EXPECT_EQ(status_with(wrong), 401) << wrong;
  }
  EXPECT_EQ(get("/token.txt").status, 404);
}

TEST_F(admin_access, with_an_unusable_token_file_stops_the_start_and_the_check) {
  const std::string empty = root().write("empty", "\n");
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{root().path(), "--listen=127.0.0.1:0",
                                 "--admin-listen=127.0.0.1:0"},
        {"check", root().path()}}) {
    const process_result result =
        run_loopserve({.arguments = words, .environment = {"LOOPSERVE_ADMIN_TOKEN_FILE=" + empty}});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(lines_of(result.errors), ::testing::ElementsAre(HasSubstr("the file is empty")));
  }
}

/// In a network namespace whose only interface is its own loopback, given a second address.
class privileged_remote_peer : public daemon_test {
 protected:
  void SetUp() override {
    checked(::unshare(CLONE_NEWNET), "these tests need root: unshare");
    run_tool({"ip", "link", "set", "lo", "up"});
    run_tool({"ip", "address", "add", "192.0.2.1/32", "dev", "lo"});
  }

  static std::string curl(const std::string& target, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"curl", "--silent", "--include", "--noproxy", "*"});
    flags.push_back("http://192.0.2.1:9464" + target);
    return run_tool(flags);
  }

  static auto has_status(int status) { return StartsWith("HTTP/1.1 " + std::to_string(status)); }

  std::string login_target(std::size_t index) {
    const auto links = [&] { return lines_of(server().errors(), "http://127.0.0.1:9464/login"); };
    EXPECT_TRUE(eventually([&] { return links().size() > index; }));
    const std::string line = links().at(index);
    return line.substr(line.find("/login"));
  }
};

TEST_F(privileged_remote_peer, gets_only_the_open_routes_whatever_host_it_names) {
  start({"--admin-listen", "0.0.0.0:9464", "--drills"});
  for (const char* open : {"/metrics", "/healthz", "/readyz"}) {
    EXPECT_THAT(curl(open), has_status(200));
  }
  for (const std::string& page : guarded_pages) {
    EXPECT_THAT(curl(page, {"-H", "Host: localhost"}),
                AllOf(has_status(403), HasSubstr("login link")));
  }
  EXPECT_THAT(curl("/debug/drill?kind=cpu&phase=check&ms=50", {"-X", "POST"}), has_status(403));
  EXPECT_EQ(run_loopserve({.arguments = {"stalls", "--admin-listen", "0.0.0.0:9464"}}).status, 0);
}

TEST_F(privileged_remote_peer, logs_in_once_with_each_link) {
  start({"--admin-listen", "0.0.0.0:9464"});
  const temp_dir home;
  const std::vector<std::string> with_cookies{"-b", home / "jar", "-c", home / "jar"};
  const std::string link = login_target(0);
  EXPECT_THAT(curl("/login?code=wrong"), has_status(403));
  EXPECT_THAT(curl("/login"), has_status(403));
  EXPECT_THAT(curl(link, {"--head"}), Not(HasSubstr("Set-Cookie")));

  EXPECT_THAT(curl(link, with_cookies), AllOf(has_status(303), HasSubstr("HttpOnly")));
  EXPECT_THAT(curl("/debug/stalls", with_cookies), has_status(200));
  EXPECT_THAT(curl("/debug/stalls", {"-b", "loopserve_admin_9464=guess"}), has_status(403));
  EXPECT_THAT(curl(link), has_status(403));
  EXPECT_THAT(curl(link, with_cookies), has_status(303)) << "whoever used it may follow it again";
  EXPECT_THAT(curl(login_target(1)), HasSubstr("Set-Cookie"));
}

TEST_F(privileged_remote_peer, gets_in_with_the_token) {
  const std::string file = root().write("token", "s3cret\n");
  start({"--admin-listen", "192.0.2.1:9464", "--admin-token-file", file});
  EXPECT_THAT(curl("/"), AllOf(has_status(401), HasSubstr("WWW-Authenticate")));
  EXPECT_THAT(curl("/", {"--user", "anyone:s3cret"}), has_status(200));
  EXPECT_THAT(server().errors(), Not(HasSubstr("/login")));

  daemon_options command{.arguments = {"stalls", "--admin-listen", "192.0.2.1:9464"}};
  EXPECT_THAT(run_loopserve(command).errors, HasSubstr("--admin-token-file"));
  command.arguments.push_back("--admin-token-file=" + file);
  EXPECT_EQ(run_loopserve(command).status, 0);
}

}  // namespace
}  // namespace loopserve::testing
