#include <algorithm>
#include <iterator>

#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class passwords : public site_test {
 protected:
  void SetUp() override { root().write("a", "private"); }

  /// Connections that have each sent another wrong password.
  std::vector<http_client> guess(int count, const std::string& from) {
    std::vector<http_client> guessers;
    for (int i = 0; i < count; ++i) {
      guessers.push_back(connect());
      guessers.back().send(
          {"GET", "/a", {login("ada", from + std::to_string(i)), {"X-Forwarded-For", from}}});
    }
    return guessers;
  }

  double checks() {
    return server().metric("pool_job_duration_seconds_count", {{"op", "password"}});
  }
};

TEST_F(passwords, guard_everything_but_the_health_path) {
  root().write("404.html", "private");
  start({"--htpasswd", set_password("pe:ña"), "--listing", "--health-path", "/ready", "--immutable",
         "/a"});
  const response reply = get("/a", {login("ada", "pe:ña")});
  EXPECT_TRUE(delivers(reply, "private"));
  EXPECT_THAT(reply.header("cache-control"), StartsWith("private"));
  for (const char* target : {"/a", "/", "/gone", "/.env"}) {
    EXPECT_TRUE(refuses(get(target), 401)) << target;
  }
  EXPECT_THAT(get("/a").header("www-authenticate"), StartsWith("Basic realm="));
  for (const auto& wrong : header_list{login("ada", "pe"),
                                       login("ada", ""),
                                       login("bob", "pe:ña"),
                                       {"Authorization", "Basic !"},
                                       {"Authorization", "Bearer x"},
                                       login("ada", std::string(2000, 'x'))}) {
    EXPECT_TRUE(refuses(get("/a", {wrong}), 401)) << wrong.second;
  }
  EXPECT_EQ(get("/ready").status, 200);
}

TEST_F(passwords, are_checked_once_whether_right_or_wrong) {
  start({"--htpasswd", set_password("pw")});
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(get("/a", {login("ada", "pw")}).status, 200);
    EXPECT_EQ(get("/a", {login("ada", "no")}).status, 401);
  }
  EXPECT_TRUE(eventually([&] { return checks() == 2; })) << checks();
}

TEST_F(passwords, are_never_served_or_listed) {
  const std::string users = read_file(set_password("pw"));
  root().link("alias", "users");
  start({"--htpasswd", root().write("users", users), "--listing"});
  for (int version = 0; version < 2; ++version) {
    EXPECT_TRUE(refuses(get("/users", {login("ada", "pw")}), 404));
    EXPECT_TRUE(refuses(get("/alias", {login("ada", "pw")}), 404));
    EXPECT_THAT(get("/", {login("ada", "pw")}).body,
                AllOf(HasSubstr(R"(href="a")"), Not(HasSubstr("users")), Not(HasSubstr("alias"))));
    root().replace("users", users);
  }
}

TEST_F(passwords, of_an_unknown_kind_stop_the_start) {
  const std::string file = outside().write("users", run_tool({"htpasswd", "-nbm", "ada", "pw"}));
  const process_result result =
      run_loopserve({.arguments = {"check", root().path(), "--htpasswd", file}});
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("users:1: "), HasSubstr("htpasswd -nB")));
}

// Progress is counted in checks rather than seconds, so a slow machine changes nothing.
TEST_F(passwords, in_a_flood_hold_up_neither_reads_nor_another_clients_login) {
  write_settled("cold", random_bytes(streamed_size));
  start({"--htpasswd", set_password("pw", 11), "--trusted-proxies", "127.0.0.1"});
  std::vector<http_client> flood = guess(40, "192.0.2.1");
  const response turned_away = flood.back().receive();
  EXPECT_TRUE(refuses(turned_away, 503));
  EXPECT_TRUE(turned_away.has("retry-after"));

  EXPECT_TRUE(delivers(get("/a", {login("ada", "pw")}), "private"));
  EXPECT_TRUE(delivers(get("/cold", {login("ada", "pw")}), random_bytes(streamed_size)));
  EXPECT_LT(checks(), 24);
}

TEST_F(passwords, from_many_clients_wait_in_a_line_of_bounded_length) {
  start({"--htpasswd", set_password("pw", 11), "--trusted-proxies", "127.0.0.1"});
  ASSERT_EQ(get("/a", {login("ada", "pw")}).status, 200);
  std::vector<http_client> flood;
  for (int client = 0; client < 16; ++client) {
    std::ranges::move(guess(20, "192.0.2." + std::to_string(client)), std::back_inserter(flood));
  }
  EXPECT_TRUE(eventually([&] {
    std::vector<http_client> more = guess(1, "198.51.100." + std::to_string(flood.size() % 250));
    if (more[0].answered_within(100ms)) return more[0].receive().status == 503;
    flood.push_back(std::move(more[0]));
    return false;
  }));
  EXPECT_TRUE(delivers(get("/a", {login("ada", "pw")}), "private"));
}

}  // namespace
}  // namespace loopserve::testing
