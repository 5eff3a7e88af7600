#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

using header_rules = site_test;

TEST_F(header_rules, match_the_file_sent_and_the_last_one_wins) {
  for (const char* name : {"index.html", "deep/er/a.pdf", "assets/a.js", "A.MD"}) {
    root().write(name, "x");
  }
  start_with(R"(
    immutable = ["/assets/*"]
    types.md = "text/plain"
    headers = [
      {path = "/*", X-Rule = "all", Vary = "Cookie"},
      {path = "*.pdf", x-rule = "pdf", Cache-Control = "max-age=3600", X-Content-Type-Options = ""},
      {path = "/index.html", X-Rule = "index"}])");
  const response index = get("/");
  EXPECT_EQ(index.header("x-rule"), "index");
  EXPECT_EQ(index.header("cache-control"), "no-cache");
  EXPECT_EQ(index.header("x-content-type-options"), "nosniff");
  EXPECT_EQ(index.header("vary"), "Accept-Encoding, Cookie");

  const response pdf = get_cached("/deep/er/a.pdf");
  EXPECT_EQ(pdf.header("x-rule"), "pdf");
  EXPECT_FALSE(pdf.has("x-content-type-options"));
  const response same = get("/deep/er/a.pdf", {{"If-None-Match", pdf.header("etag")}});
  EXPECT_EQ(same.status, 304);
  EXPECT_EQ(same.header("cache-control"), "max-age=3600");

  EXPECT_EQ(get("/assets/a.js").header("cache-control"), "public, max-age=31536000, immutable");
  EXPECT_EQ(get("/A.MD").header("content-type"), "text/plain; charset=utf-8");
}

TEST_F(header_rules, never_make_anything_but_the_file_itself_cacheable) {
  for (const char* name : {"index.html", "404.html", "dir/a"}) root().write(name, "x");
  start_with(R"(
    [[headers]]
    path = "/*"
    X-Rule = "all"
    Expires = "Thu, 01 Jan 2099 00:00:00 GMT"
    Content-Type = "a/b"
    Content-Disposition = "attachment")",
             {"--spa", "--listing", "--immutable", "/*"});
  for (const request& asked : std::vector<request>{{"GET", "/deep/link"},
                                                   {"GET", "/gone.js"},
                                                   {"GET", "/dir"},
                                                   {"GET", "/dir/"},
                                                   {"GET", "/%zz"},
                                                   {"DELETE", "/dir/a"},
                                                   {"GET", "/dir/a", {{"Range", "bytes=9-"}}},
                                                   {"GET", "/dir/a", {{"If-Match", "\"z\""}}}}) {
    const response reply = connect().fetch(asked);
    SCOPED_TRACE(asked.target + ' ' + std::to_string(reply.status));
    EXPECT_EQ(reply.header("x-rule"), "all");
    EXPECT_THAT(reply.header("cache-control"), AnyOf("no-cache", "no-store"));
    EXPECT_THAT(reply.header("content-type"), StartsWith("text/"));
    EXPECT_FALSE(reply.has("expires") || reply.has("content-disposition"));
  }
  EXPECT_THAT(get("/").header("cache-control"), HasSubstr("immutable"));
  EXPECT_EQ(get("/").header("content-type"), "a/b");
}

TEST_F(header_rules, may_be_long) {
  root().write("a", "x");
  const std::string policy(8000, 'p');
  start_with("[[headers]]\npath = '*'\nA = '" + policy + "'\nB = '" + policy + "'");
  EXPECT_EQ(get_cached("/a").header("b"), policy);
  EXPECT_EQ(get("/gone").header("a"), policy);
}

class cors : public site_test {
 protected:
  response preflight(const std::string& origin) {
    return connect().fetch({"OPTIONS",
                            "/a",
                            {{"Origin", origin},
                             {"Access-Control-Request-Method", "GET"},
                             {"Access-Control-Request-Headers", "authorization,range"}}});
  }

  const std::string allow_origin = "access-control-allow-origin";
  const std::string app = "https://app.example.org";
};

TEST_F(cors, is_off_unless_asked_for) {
  root().write("a", "x");
  start();
  EXPECT_FALSE(get("/a", {{"Origin", app}}).has(allow_origin));
  EXPECT_FALSE(preflight(app).has("access-control-allow-methods"));
}

TEST_F(cors, lets_anyone_read_files_ranges_and_errors) {
  root().write("a", "abc");
  start({"--cors", "*"});
  for (const char* range : {"bytes=0-0", "bytes=0-0,2-2", "bytes=9-"}) {
    const response reply = get("/a", {{"Origin", app}, {"Range", range}});
    EXPECT_EQ(reply.header(allow_origin), "*") << range;
    EXPECT_THAT(reply.header("access-control-expose-headers"),
                AllOf(HasSubstr("Content-Range"), HasSubstr("ETag")));
  }
  EXPECT_EQ(get("/gone").header(allow_origin), "*");
  EXPECT_EQ(preflight(app).header(allow_origin), "*");
}

TEST_F(cors, lets_only_a_named_origin_send_credentials) {
  root().write("a", "x");
  start({"--cors", "https://other.example.org," + app, "--htpasswd", set_password("pw")});
  const response allowed = preflight(app);
  EXPECT_EQ(allowed.status, 204);
  EXPECT_EQ(allowed.header(allow_origin), app);
  EXPECT_EQ(allowed.header("access-control-allow-headers"), "authorization,range");
  EXPECT_EQ(allowed.header("access-control-allow-credentials"), "true");
  EXPECT_EQ(get("/a", {{"Origin", app}}).header(allow_origin), app);
  EXPECT_EQ(get("/a", {{"Origin", app}, login("ada", "pw")}).header(allow_origin), app);

  for (const std::string& origin : {app + ".example.com", std::string{"null"}}) {
    const response reply = get("/a", {{"Origin", origin}, login("ada", "pw")});
    EXPECT_FALSE(reply.has(allow_origin) || preflight(origin).has(allow_origin));
    EXPECT_EQ(reply.header("vary"), "Origin");
  }
}

class proxies : public site_test {
 protected:
  /// The client that the access log names.
  std::string client_of(const header_list& headers) {
    const std::string target = "/request" + std::to_string(++requests_);
    get(target, headers);
    std::vector<std::string> lines;
    const bool logged = eventually([&] {
      lines = lines_of(server().output(), target);
      return !lines.empty();
    });
    return logged ? lines[0].substr(0, lines[0].find(' ')) : "";
  }

 private:
  int requests_ = 0;
};

TEST_F(proxies, are_not_believed_unless_trusted) {
  start({"--access-log", "combined", "--trusted-proxies", "10.0.0.0/8"});
  EXPECT_EQ(client_of({{"X-Forwarded-For", "192.0.2.1"}}), "127.0.0.1");
}

TEST_F(proxies, name_the_last_address_that_is_not_theirs) {
  start({"--access-log", "combined", "--trusted-proxies", "127.0.0.1,10.0.0.0/8"});
  EXPECT_EQ(client_of({{"X-Forwarded-For", "192.0.2.9, 192.0.2.1, 10.1.2.3"}}), "192.0.2.1");
  EXPECT_EQ(client_of({{"X-Forwarded-For", "2001:db8::1"}}), "2001:db8::1");
  EXPECT_EQ(client_of({{"Forwarded", "for=192.0.2.1"}}), "127.0.0.1");
  // HAProxy adds a line of its own below the client's.
  EXPECT_EQ(client_of({{"X-Forwarded-For", "192.0.2.9"}, {"X-Forwarded-For", "192.0.2.1"}}),
            "192.0.2.1");
}

}  // namespace
}  // namespace loopserve::testing
