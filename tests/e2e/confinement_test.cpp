#include <sys/stat.h>

#include <thread>

#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

/// Serves `site`, beside which lie things that must never be served.
class confinement : public daemon_test {
 protected:
  void SetUp() override {
    root().write("secret", "secret");
    root().write("site-private/secret", "secret");
    root().write("site/docs/page", "page");
    launch({.arguments = {root() / "site", "--access-log", "off"}});
  }
};

TEST_F(confinement, refuses_paths_that_climb_above_the_root) {
  for (const char* target : {"/../secret", "/docs/../../secret", "/%2e%2e/secret", "/.%2E/secret",
                             "/..", "/../site/docs/page"}) {
    EXPECT_TRUE(refuses(get(target), 400)) << target;
  }
  for (const char* target : {"/..%2fsecret", "/docs%2f..%2f..%2fsecret", "/%252e%252e/secret",
                             "/..%5csecret", "/docs//..//..//secret"}) {
    EXPECT_THAT(get(target).status, AnyOf(400, 404)) << target;
  }
  EXPECT_TRUE(refuses(get("/" + (root() / "secret").string()), 404));
}

TEST_F(confinement, resolves_dots_that_stay_inside) {
  for (const char* target : {"/docs/./page", "/docs/../docs/page", "/docs//page"}) {
    EXPECT_TRUE(delivers(get(target), "page")) << target;
  }
}

TEST_F(confinement, refuses_broken_escapes_and_nul) {
  for (const char* target : {"/%", "/docs/%4", "/%zz", "/docs/page%00", "/docs/page%00.html"}) {
    EXPECT_TRUE(refuses(get(target), 400)) << target;
  }
}

TEST_F(confinement, hides_dotfiles_except_well_known) {
  for (const std::string name : {".env", ".git/config", "docs/.hidden", ".well-known/.hidden",
                                 ".well-known-not/x", "..data/x"}) {
    root().write("site/" + name, "hidden");
    EXPECT_TRUE(refuses(get("/" + name), 404)) << name;
  }
  EXPECT_TRUE(refuses(get("/%2eenv"), 404));
  EXPECT_TRUE(refuses(get("/.git"), 404));
  EXPECT_TRUE(refuses(get("/.well-known/../.env"), 404));

  root().write("site/.well-known/x.json", "{}");
  EXPECT_TRUE(delivers(get("/.well-known/x.json"), "{}"));
}

TEST_F(confinement, follows_links_that_stay_inside) {
  root().link("site/relative", "docs/page");
  root().link("site/absolute", root() / "site/docs/page");
  root().link("site/other/upward", "../docs/page");
  root().link("site/chain", "absolute");
  root().link("site/relative_folder", "docs");
  root().link("site/absolute_folder", root() / "site/docs");
  root().link("site/top", root() / "site");
  root().link("site/other/index.html", "../chain");
  for (const char* target : {"/relative", "/absolute", "/other/upward", "/chain", "/other/",
                             "/relative_folder/page", "/absolute_folder/page", "/top/top/chain"}) {
    EXPECT_TRUE(delivers(get(target), "page")) << target;
  }
  EXPECT_EQ(get("/absolute_folder").header("location"), "/absolute_folder/");
}

TEST_F(confinement, never_follows_a_link_out_of_the_root) {
  root().link("site/relative", "../secret");
  root().link("site/absolute", root() / "secret");
  root().link("site/same_prefix", root() / "site-private/secret");
  root().link("site/in_then_out", root() / "site/../secret");
  root().link("site/parent", "..");
  root().link("site/chain", "relative");
  root().link("site/magic", "/proc/self/root" + (root() / "secret").string());
  root().link("site/docs/index.html", "../../secret");
  for (const char* target : {"/relative", "/absolute", "/same_prefix", "/in_then_out", "/parent",
                             "/parent/secret", "/chain", "/magic", "/docs/"}) {
    EXPECT_TRUE(refuses(get(target), 404)) << target;
  }
}

TEST_F(confinement, treats_loops_and_dangling_links_as_missing) {
  root().link("site/self", "self");
  root().link("site/ping", root() / "site/pong");
  root().link("site/pong", root() / "site/ping");
  root().link("site/dangling", "nothing");
  for (const char* target : {"/self", "/ping", "/ping/below", "/dangling"}) {
    EXPECT_TRUE(refuses(get(target), 404)) << target;
  }
}

TEST_F(confinement, serves_neither_fifos_nor_sockets) {
  checked(::mkfifo((root() / "site/fifo").c_str(), 0644), "mkfifo");
  checked(::mknod((root() / "site/socket").c_str(), S_IFSOCK | 0644, 0), "mknod");
  EXPECT_TRUE(refuses(get("/fifo"), 404));
  EXPECT_TRUE(refuses(get("/socket"), 404));
}

TEST_F(confinement, holds_while_a_link_flips_between_inside_and_outside) {
  root().write("site/docs/secret", "harmless");
  const std::jthread flipper([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      root().link("site/door", root() / "site/docs");
      std::this_thread::yield();
      root().link("site/door", root() / "site-private");
      std::this_thread::yield();
    }
  });

  http_client client = connect();
  std::map<int, int> statuses;
  const stopwatch running;
  while (std::min(statuses[200], statuses[404]) < 100 && running.elapsed() < 3s) {
    const response reply = client.get("/door/secret");
    ASSERT_NE(reply.body, "secret");
    ++statuses[reply.status];
  }
  EXPECT_GT(statuses[200], 0);
  EXPECT_GT(statuses[404], 0);
}

using config_file = daemon_test;

TEST_F(config_file, is_never_served_even_from_inside_the_root) {
  const auto file = root().write("loopserve.toml", "disk_timeout = \"5s\"\n");
  root().link("alias", "loopserve.toml");
  root().write("other.toml", "public");
  start({"--config", file});
  EXPECT_TRUE(refuses(get("/loopserve.toml"), 404));
  EXPECT_TRUE(refuses(get("/alias"), 404));
  EXPECT_TRUE(delivers(get("/other.toml"), "public"));

  root().replace("loopserve.toml", "disk_timeout = \"6s\"\n");
  EXPECT_TRUE(refuses(get("/loopserve.toml"), 404)) << "after an editor saved it";
}

}  // namespace
}  // namespace loopserve::testing
