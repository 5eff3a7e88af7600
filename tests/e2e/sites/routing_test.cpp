#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class routing : public site_test {
 protected:
  /// The status and the Location, such as `301 /new`.
  std::string move_of(const std::string& target) {
    const response reply = get(target);
    return std::to_string(reply.status) + ' ' + reply.header("location");
  }
};

TEST_F(routing, serves_only_below_the_base_path) {
  root().write("index.html", "top");
  root().write("a dir/a", "a");
  start({"--base-path", "/p"});
  EXPECT_EQ(move_of("/p"), "301 /p/");
  EXPECT_EQ(move_of("/p?v=1"), "301 /p/?v=1");
  EXPECT_EQ(move_of("/p/a%20dir?v=1"), "301 /p/a%20dir/?v=1");
  EXPECT_TRUE(delivers(get("/p/"), "top"));
  EXPECT_TRUE(delivers(get("/%70//a%20dir/a"), "a"));
  for (const char* target : {"/", "/index.html", "/pindex.html", "/p/../index.html", "/p/p/"}) {
    EXPECT_TRUE(refuses(get(target), 404)) << target;
  }
}

constexpr std::string_view redirect_rules = R"(redirects = [
  {from = "/old/special", to = "/page#part", status = 302},
  {from = "/old/*", to = "/new/*", status = 308},
  {from = "/strip/*", to = "/*"},
  {from = "/a b", to = "/search?q=1"},
  {from = "/away/*", to = "https://example.org/*", status = 307}])";

TEST_F(routing, follows_the_first_redirect_that_matches) {
  root().write("old/file", "shadowed");
  start_with(redirect_rules);
  EXPECT_EQ(move_of("/old/special?v=1"), "302 /page?v=1#part");
  EXPECT_EQ(move_of("/old/file"), "308 /new/file");
  EXPECT_EQ(move_of("/old/a%23%0D%0Ab/?v=1"), "308 /new/a%23%0D%0Ab/?v=1");
  EXPECT_EQ(move_of("/a%20b?v=1"), "301 /search?q=1");
  EXPECT_EQ(move_of("/away/x"), "307 https://example.org/x");
  EXPECT_EQ(move_of("/older"), "404 ");
  EXPECT_EQ(move_of("/strip//example.org"), "301 /example.org");
  EXPECT_EQ(move_of("/strip/%5Cexample.org"), "301 /%5Cexample.org");
}

TEST_F(routing, takes_the_paths_in_rules_as_below_the_base_path) {
  root().write("assets/a.js", "a");
  start_with(redirect_rules, {"--base-path", "/p/q", "--immutable", "/assets/*"});
  EXPECT_EQ(move_of("/p/q/old/x"), "308 /p/q/new/x");
  EXPECT_EQ(move_of("/p/q/away/x"), "307 https://example.org/x");
  EXPECT_EQ(move_of("/old/x"), "404 ");
  EXPECT_THAT(get("/p/q/assets/a.js").header("cache-control"), HasSubstr("immutable"));
}

TEST_F(routing, falls_back_to_the_app_for_navigations_only) {
  root().write("index.html", "app");
  root().write("assets/there.js", "there");
  start_with("types.scene = 'model/x-scene'", {"--spa"});
  for (const char* target : {"/users/7", "/users/ada.lovelace", "/old.html", "/assets/"}) {
    EXPECT_TRUE(delivers(get(target, navigation()), "app")) << target;
  }
  EXPECT_TRUE(delivers(get("/v1.2", {{"Sec-Fetch-Mode", "navigate"}}), "app"));
  EXPECT_TRUE(delivers(get("/users/7", {{"Accept", "*/*"}}), "app"));
  EXPECT_TRUE(delivers(get("/assets/there.js", navigation()), "there"));
  EXPECT_THAT(get("/users/7").header("vary"), HasSubstr("Accept, Sec-Fetch-Mode"));

  for (const char* target : {"/assets/app.3f9a.js", "/a.scene", "/.env"}) {
    EXPECT_TRUE(refuses(get(target, navigation()), 404)) << target;
  }
  EXPECT_TRUE(refuses(get("/users/ada.lovelace"), 404));
  EXPECT_TRUE(refuses(get("/api/users", {{"Accept", "application/json"}}), 404));
  EXPECT_TRUE(refuses(get("/api/users", {{"Accept", "*/*"}, {"Sec-Fetch-Mode", "cors"}}), 404));
}

TEST_F(routing, sends_the_sites_own_404_page_whole_and_only_while_it_exists) {
  start();
  EXPECT_TRUE(refuses(get("/gone"), 404));
  root().write("404.html", "sorry");
  for (const header_list& asked :
       std::vector<header_list>{{}, {{"Range", "bytes=0-1"}}, {{"If-None-Match", "*"}}}) {
    const response reply = get("/gone.js", asked);
    EXPECT_TRUE(delivers(reply, "sorry", 404));
    EXPECT_THAT(reply.header("content-type"), StartsWith("text/html"));
    EXPECT_FALSE(reply.has("etag"));
  }
  EXPECT_TRUE(delivers(get("/.env"), "sorry", 404));
  std::filesystem::remove(root() / "404.html");
  EXPECT_TRUE(refuses(get("/gone"), 404));
}

TEST_F(routing, tries_a_clean_url_then_a_listing_then_the_app_then_the_404_page) {
  for (const char* name : {"about.html", "about/team", "index.html", "404.html", "a", "a.html"}) {
    root().write(name, name);
  }
  start_with("clean_urls = true", {"--listing", "--spa"});
  EXPECT_TRUE(delivers(get("/about"), "about.html"));
  EXPECT_THAT(get("/about").header("content-type"), StartsWith("text/html"));
  EXPECT_TRUE(delivers(get("/a"), "a"));
  EXPECT_THAT(get("/about/").body, HasSubstr("Index of /about/"));
  EXPECT_TRUE(delivers(get("/other/"), "index.html"));
  EXPECT_TRUE(delivers(get("/other.css"), "404.html", 404));
  reload_with("");
  EXPECT_EQ(move_of("/about"), "301 /about/");
}

using hiding = site_test;

TEST_F(hiding, ends_for_dotfiles_when_asked) {
  root().write(".git/config", "x");
  start({"--dotfiles", "--listing"});
  EXPECT_TRUE(delivers(get("/.git/config"), "x"));
  EXPECT_THAT(get("/").body, HasSubstr(R"(href=".git/")"));
}

TEST_F(hiding, lets_links_but_no_url_reach_a_named_folder) {
  outside().write("blobs/3f9a", "weights");
  outside().write("token", "secret");
  std::filesystem::create_directories(outside() / "snapshots/main");
  outside().link("snapshots/main/model.bin", "../../blobs/3f9a");
  outside().link("snapshots/main/leak", "../../blobs/../token");
  launch({.arguments = {outside() / "snapshots", "--listing", "--allow-links-to",
                        outside() / "blobs"}});
  EXPECT_TRUE(delivers(get("/main/model.bin"), "weights"));
  EXPECT_TRUE(refuses(get("/main/leak"), 404));
  EXPECT_TRUE(refuses(get("/../blobs/3f9a"), 400));
  EXPECT_THAT(get("/main/").body, AllOf(HasSubstr("model.bin"), Not(HasSubstr("leak"))));
  outside().replace("blobs/3f9a", "tuned");
  EXPECT_TRUE(eventually([&] { return get("/main/model.bin").body == "tuned"; }));
}

TEST_F(hiding, is_explained_in_the_log_for_ten_paths_of_each_cause) {
  root().link("out", outside().write("file", "x"));
  std::filesystem::permissions(root().write("locked", "x"), std::filesystem::perms::none);
  start();
  get("/.a%0Aforged");
  for (int i = 0; i < 40; ++i) get("/.env" + std::to_string(i / 2));
  get("/out");
  get("/locked");
  stop();
  const std::string log = server().errors();
  EXPECT_THAT(lines_of(log, "--dotfiles"), SizeIs(10));
  EXPECT_THAT(log, Not(HasSubstr("\nforged")));
  EXPECT_THAT(lines_of(log, "not serving /out"), ElementsAre(HasSubstr("--allow-links-to")));
  EXPECT_THAT(lines_of(log, "not serving /locked"), ElementsAre(HasSubstr("permissions")));
}

}  // namespace
}  // namespace loopserve::testing
