#include "tests/e2e/sites/site_test.hpp"
#include "tests/support/background_load.hpp"

namespace loopserve::testing {
namespace {

using reloading = site_test;

std::string stamp_rule(int release) {
  return "[[headers]]\npath = '/*'\nX-Release = '" + std::to_string(release) + "'\n";
}

TEST_F(reloading, applies_every_setting_of_the_site_to_cached_files) {
  write_settled("a.js", script_of(kib));
  for (const char* name : {"index.html", "dir/.dot", "page.html"}) root().write(name, name);
  start_with("");
  get_cached("/a.js");
  reload_with(R"(
    listing = true
    spa = true
    clean_urls = true
    dotfiles = true
    compression = false
    base_path = "/p"
    immutable = ["*.js"]
    cors = ["*"]
    types.js = "text/plain"
    redirects = [{from = "/old", to = "/page"}])");
  const response script = get("/p/a.js", {{"Accept-Encoding", "gzip"}});
  EXPECT_TRUE(delivers(script, script_of(kib)));
  EXPECT_THAT(script.header("cache-control"), HasSubstr("immutable"));
  EXPECT_THAT(script.header("content-type"), StartsWith("text/plain"));
  EXPECT_EQ(script.header("access-control-allow-origin"), "*");
  EXPECT_THAT(get("/p/dir/").body, HasSubstr(R"(href=".dot")"));
  EXPECT_TRUE(delivers(get("/p/page"), "page.html"));
  EXPECT_TRUE(delivers(get("/p/deep/link"), "index.html"));
  EXPECT_EQ(get("/p/old").header("location"), "/p/page");
  EXPECT_THAT(server().errors(), Not(HasSubstr("restart")));
}

TEST_F(reloading, revokes_a_remembered_password_on_an_open_connection) {
  root().write("a", "x");
  start_with("", {"--htpasswd", set_password("old")});
  http_client client = connect();
  EXPECT_EQ(client.get("/a", {login("ada", "old")}).status, 200);
  EXPECT_EQ(client.get("/a", {login("ada", "new")}).status, 401);
  set_password("new");
  reload_with("");
  EXPECT_EQ(client.get("/a", {login("ada", "old")}).status, 401);
  EXPECT_EQ(client.get("/a", {login("ada", "new")}).status, 200);
}

TEST_F(reloading, judges_a_password_that_is_being_checked_by_the_new_file) {
  root().write("a", "x");
  start_with("", {"--htpasswd", set_password("old", 12)});
  set_password("new");
  http_client client = connect();
  client.send({"GET", "/a", {login("ada", "old")}});
  reload_with("");
  EXPECT_THAT(client.receive().status, AnyOf(200, 401));
  EXPECT_EQ(get("/a", {login("ada", "old")}).status, 401);
}

TEST_F(reloading, keeps_the_old_settings_if_either_file_is_bad) {
  root().write("a", "x");
  start_with(stamp_rule(1), {"--htpasswd", set_password("pw")});
  reload_with(stamp_rule(2) + "ETag = 'mine'");
  EXPECT_TRUE(server().logs("site.toml:4: ETag is set by the server"));
  outside().replace("users", "ada:plain\n");
  reload_with(stamp_rule(3));
  EXPECT_TRUE(server().logs("users:1: "));
  EXPECT_EQ(get("/a").status, 401);
  const response reply = get("/a", {login("ada", "pw")});
  EXPECT_TRUE(delivers(reply, "x"));
  EXPECT_EQ(reply.header("x-release"), "1");
}

TEST_F(reloading, names_the_changes_that_need_a_restart) {
  set_password("pw");
  start_with("htpasswd = 'users'");
  reload_with("cache_size = '9MiB'");
  EXPECT_THAT(lines_of(server().errors(), "restart"),
              ElementsAre(AllOf(HasSubstr("cache_size"), HasSubstr("htpasswd"))));
  EXPECT_EQ(get("/").status, 401);
}

TEST_F(reloading, drops_nothing_under_load) {
  const std::string big = random_bytes(unbufferable_size);
  write_settled("big", big);
  write_settled("dir/a", "x");
  write_settled("streamed", random_bytes(streamed_size));
  start_with(stamp_rule(0), {"--listing"});
  http_client download = begin_download("/big");
  http_client kept = connect();
  background_load load(server().port(), {"/dir/a", "/dir/", "/dir", "/streamed", "/gone"});
  for (int release = 1; release <= 15; ++release) {
    const std::uint64_t before = load.requests();
    reload_with(stamp_rule(release));
    EXPECT_EQ(kept.get("/dir/a").header("x-release"), std::to_string(release));
    EXPECT_TRUE(eventually([&] { return load.requests() > before + 10; }));
  }
  EXPECT_THAT(load.finish(), IsEmpty());
  EXPECT_TRUE(delivers(finish_download(download), big));
}

}  // namespace
}  // namespace loopserve::testing
