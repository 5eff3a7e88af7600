#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "tests/e2e/sites/site_test.hpp"
#include "tests/support/json.hpp"

namespace loopserve::testing {
namespace {

class listings : public site_test {
 protected:
  flat_json json_of(const std::string& target) {
    return parse_json(get(target, {{"Accept", "application/json"}}).body);
  }

  std::vector<std::string> hrefs_of(const std::string& target) {
    const flat_json document = json_of(target);
    std::vector<std::string> hrefs;
    for (;;) {
      const auto found = document.find("entries." + std::to_string(hrefs.size()) + ".href");
      if (found == document.end()) return hrefs;
      hrefs.push_back(found->second);
    }
  }

  /// Fills /many with hard links, which are much faster to make than files. Their names are so long
  /// that 100,000 take nearly all the memory that listings share.
  void fill(int from, int to) const {
    const std::string prefix = (root() / "many/").string() + std::string(160, 'n');
    std::filesystem::create_directory(root() / "many");
    std::string original;
    for (int i = from; i < to; ++i) {
      if (i % 1000 == 0) original = root().write("originals/" + std::to_string(i), "x");
      ASSERT_EQ(::link(original.c_str(), (prefix + std::to_string(i)).c_str()), 0);
    }
  }
};

TEST_F(listings, link_to_files_of_any_name) {
  const std::set<std::string> names{"a#b",
                                    "50%",
                                    "x y+z",
                                    "peña",
                                    "?.html",
                                    "a\\b",
                                    "two\nlines",
                                    "\xff\xfe",
                                    "%41",
                                    "javascript:x",
                                    "<img src=x>&amp;\"'"};
  for (const std::string& name : names) root().write("<b>/" + name, name);
  start({"--listing", "--base-path", "/p"});
  const response page = get("/p/%3Cb%3E/");
  EXPECT_EQ(page.header("content-type"), "text/html; charset=utf-8");
  EXPECT_THAT(page.body,
              AllOf(Not(HasSubstr("<img")), Not(HasSubstr("<b>")), Not(HasSubstr("\xff")),
                    HasSubstr("peña"), HasSubstr(R"(href="../")")));
  std::set<std::string> fetched;
  for (const std::string& href : hrefs_of("/p/%3Cb%3E/")) {
    EXPECT_EQ(href.find_first_of(":?#\"\\"), std::string::npos) << href;
    EXPECT_THAT(page.body, HasSubstr("href=\"" + href + '"'));
    fetched.insert(get("/p/%3Cb%3E/" + href).body);
  }
  EXPECT_EQ(fetched, names);
  EXPECT_THAT(get("/p/").body, Not(HasSubstr(R"(href="../")")));
}

TEST_F(listings, show_only_what_would_be_served) {
  for (const char* name : {"file", ".env", ".well-known/a", "shut/a"}) root().write(name, "x");
  std::filesystem::permissions(root().write("locked", "x"), std::filesystem::perms::none);
  std::filesystem::permissions(root() / "shut", std::filesystem::perms::none);
  ASSERT_EQ(::mkfifo((root() / "fifo").c_str(), 0644), 0);
  root().link("inside", "file");
  root().link("known", ".well-known");
  root().link("out", outside().write("file", "x"));
  root().link("dangling", "nothing");
  root().link("loop", "loop");
  start({"--listing"});
  EXPECT_THAT(hrefs_of("/"), ElementsAre(".well-known/", "known/", "file", "inside"));
  EXPECT_THAT(hrefs_of("/known/"), ElementsAre("a"));
  EXPECT_TRUE(refuses(get("/shut/"), 403));
  EXPECT_TRUE(refuses(get("/file/"), 404));
  EXPECT_TRUE(refuses(get("/gone/"), 404));
  std::filesystem::permissions(root() / "shut", std::filesystem::perms::owner_all);
}

TEST_F(listings, give_sizes_and_dates_and_sort_by_them) {
  set_mtime(root().write("a", std::string(1536, 'a')), long_ago);
  set_mtime(root().write("b", "b"), long_ago + 60);
  set_mtime(root().write("c", "cc"), 0);
  root().write("z/x", "");
  start({"--listing"});
  EXPECT_THAT(hrefs_of("/"), ElementsAre("z/", "a", "b", "c"));
  EXPECT_THAT(hrefs_of("/?order=desc"), ElementsAre("z/", "c", "b", "a"));
  EXPECT_THAT(hrefs_of("/?sort=size"), ElementsAre("z/", "b", "c", "a"));
  EXPECT_THAT(hrefs_of("/?sort=modified&order=desc"), ElementsAre("z/", "b", "a", "c"));
  flat_json document = json_of("/");
  EXPECT_EQ(document["path"], "/");
  EXPECT_EQ(document["entries.0.type"], "folder");
  EXPECT_EQ(document["entries.1.size"], "1536");
  EXPECT_EQ(document["entries.1.modified"], "2020-01-01T00:00:00Z");
  EXPECT_EQ(document["entries.3.modified"], "1970-01-01T00:00:00Z");
  EXPECT_THAT(get("/", navigation()).body, HasSubstr("1.5 KiB<td>2020-01-01 00:00"));
  std::filesystem::resize_file(root() / "a", mib - 1);
  EXPECT_THAT(get("/").body, HasSubstr("<td>1.0 MiB<td>"));
}

TEST_F(listings, are_fresh_and_obey_conditions) {
  start({"--listing"});
  EXPECT_THAT(hrefs_of("/"), IsEmpty());
  const response page = get("/");
  const std::string etag = page.header("etag");
  EXPECT_EQ(page.header("vary"), "Accept");
  EXPECT_EQ(get("/", {{"If-None-Match", etag}}).status, 304);
  EXPECT_EQ(get("/", {{"If-None-Match", etag}, {"Accept", "application/json"}}).status, 200);
  for (const char* condition : {"If-Modified-Since", "If-Unmodified-Since"}) {
    EXPECT_EQ(get("/", {{condition, "Wed, 01 Jan 2020 00:00:00 GMT"}}).status, 200) << condition;
  }
  root().write("new", "x");
  EXPECT_THAT(get("/", {{"If-None-Match", etag}}).body, HasSubstr(R"(href="new")"));
  EXPECT_TRUE(refuses(get("/", {{"If-Match", etag}}), 412));
  root().write("index.html", "index");
  EXPECT_TRUE(delivers(get("/"), "index"));
}

// One test, since filling the folder is most of its time.
TEST_F(listings, hold_a_hundred_thousand_entries_in_bounded_memory) {
  fill(0, 100'000);
  start({"--listing", "--disk-timeout", "1m"});
  http_client slow = begin_download("/many/");
  EXPECT_TRUE(refuses(get("/many/"), 503));
  EXPECT_EQ(get("/").status, 200);
  EXPECT_EQ(lines_of(finish_download(slow).body, "<td>1 B<td>").size(), 100'000U);

  // It is 403 only once the other listings have given back all their memory.
  fill(100'000, 103'000);
  EXPECT_TRUE(eventually([&] { return get("/many/").status == 403; }));
  connect().send({.target = "/many/"});
}

}  // namespace
}  // namespace loopserve::testing
