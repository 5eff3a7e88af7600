#include <map>

#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

using files = daemon_test;

TEST_F(files, arrive_with_their_headers) {
  write_settled("hello.txt", "hello\n");
  start();

  const response reply = get("/hello.txt");
  EXPECT_TRUE(delivers(reply, "hello\n"));
  EXPECT_EQ(reply.header("content-length"), "6");
  EXPECT_THAT(reply.header("content-type"), StartsWith("text/plain"));
  EXPECT_THAT(reply.header("etag"), ::testing::MatchesRegex("\"[^\"]+\""));
  EXPECT_EQ(reply.header("last-modified"), "Wed, 01 Jan 2020 00:00:00 GMT");
  EXPECT_EQ(reply.header("accept-ranges"), "bytes");
  EXPECT_EQ(reply.header("cache-control"), "no-cache");
  EXPECT_EQ(reply.header("x-content-type-options"), "nosniff");
  EXPECT_THAT(reply.header("date"), ::testing::EndsWith(" GMT"));
  EXPECT_FALSE(reply.has("age"));
}

TEST_F(files, arrive_whole_at_every_size) {
  start();
  http_client client = connect();
  for (const std::size_t size : std::initializer_list<std::size_t>{
           0, 1, 4 * kib, 256 * kib - 1, 256 * kib, 256 * kib + 1, mib, 5 * mib + 3}) {
    const std::string content = random_bytes(size, size);
    const std::string name = std::to_string(size);
    root().write("recent/" + name, content);
    write_settled("settled/" + name, content);
    for (int visit = 0; visit < 2; ++visit) {
      EXPECT_TRUE(delivers(client.get("/recent/" + name), content));
      EXPECT_TRUE(delivers(client.get("/settled/" + name), content));
    }
  }
}

TEST_F(files, answer_head_with_the_headers_of_get_and_no_body) {
  write_settled("small", "small");
  write_settled("large", random_bytes(streamed_size));
  start();

  // On one connection, a body after HEAD would be taken for the next reply.
  http_client client = connect();
  for (const char* target : {"/small", "/large", "/missing"}) {
    response head = client.fetch({.method = "HEAD", .target = target});
    response full = client.get(target);
    head.headers.erase("date");
    full.headers.erase("date");
    EXPECT_EQ(head.status, full.status) << target;
    EXPECT_EQ(head.headers, full.headers) << target;
  }
}

TEST_F(files, get_their_media_type_from_the_extension) {
  const std::map<std::string, std::string> types{
      {"a.html", "text/html"},        {"a.css", "text/css"},
      {"a.js", "text/javascript"},    {"a.mjs", "text/javascript"},
      {"a.json", "application/json"}, {"a.wasm", "application/wasm"},
      {"a.svg", "image/svg+xml"},     {"PHOTO.JPG", "image/jpeg"},
      {"a.woff2", "font/woff2"},      {"a.unheard-of", "application/octet-stream"},
  };
  start();
  for (const auto& [name, type] : types) {
    root().write(name, "x");
    EXPECT_THAT(get("/" + name).header("content-type"), StartsWith(type)) << name;
  }
}

TEST_F(files, may_have_any_name) {
  start();
  for (const std::string name : {"a#b", "50%", "x y+z", "peña", "?.html", "%41", "a;b=c&d", "a\\b",
                                 "two\nlines", "\xff\xfe", "a..b", "end."}) {
    root().write(name, name);
    EXPECT_TRUE(delivers(get("/" + percent_encode(name)), name));
  }
  EXPECT_TRUE(delivers(get("/x%20y+z"), "x y+z"));
  EXPECT_TRUE(delivers(get("/pe%c3%b1a"), "peña"));
  EXPECT_TRUE(delivers(get("/%3F.html?q=%zz/../x"), "?.html"));
}

TEST_F(files, that_are_missing_get_404) {
  root().write("file", "x");
  start();
  for (const char* target : {"/missing", "/missing/", "/missing/deeper", "/file/", "/file/below"}) {
    EXPECT_TRUE(refuses(get(target), 404)) << target;
  }
  EXPECT_TRUE(refuses(get("/" + std::string(300, 'n')), 404));
}

TEST_F(files, that_are_unreadable_get_403) {
  std::filesystem::permissions(root().write("private", "x"), std::filesystem::perms::none);
  start();
  EXPECT_TRUE(refuses(get("/private"), 403));
}

TEST_F(files, are_served_from_a_folder_that_can_be_entered_but_not_listed) {
  root().write("drop/file", "inside");
  std::filesystem::permissions(root() / "drop", std::filesystem::perms::owner_exec);
  start();
  EXPECT_TRUE(delivers(get("/drop/file"), "inside"));
  std::filesystem::permissions(root() / "drop", std::filesystem::perms::owner_all);
}

TEST_F(files, cannot_be_changed_by_a_request) {
  root().write("file", "original");
  start();
  for (const char* method : {"POST", "PUT", "DELETE", "PATCH"}) {
    const response reply = connect().fetch({.method = method, .target = "/file"});
    EXPECT_TRUE(refuses(reply, 405)) << method;
    EXPECT_THAT(reply.header("allow"), AllOf(HasSubstr("GET"), HasSubstr("HEAD")));
  }
  EXPECT_TRUE(refuses(connect().fetch({.method = "BREW", .target = "/file"}), 501));
  EXPECT_EQ(read_file(root() / "file"), "original");
}

TEST_F(files, of_five_gibibytes_arrive_whole_in_bounded_memory) {
  const std::string tail = "the very end";
  // Reading a hole on a disk fills the page cache with zeros; on tmpfs it costs nothing.
  const temp_dir site("/dev/shm");
  write_at(site / "huge", 5 * gib - tail.size(), tail);
  set_mtime(site / "huge", long_ago);
  launch({.arguments = {site.path()}});
  server().port();
  const std::size_t memory_before = peak_resident_bytes(server().pid());

  http_client client = connect();
  client.send({.target = "/huge"});
  EXPECT_EQ(client.receive_head().header("content-length"), std::to_string(5 * gib));
  std::string last_bytes;
  for (auto piece = client.receive_piece(); !piece.empty(); piece = client.receive_piece()) {
    last_bytes += piece.substr(piece.size() - std::min(piece.size(), tail.size()));
  }

  EXPECT_TRUE(client.body_complete());
  EXPECT_TRUE(last_bytes.ends_with(tail));
  EXPECT_LT(peak_resident_bytes(server().pid()), memory_before + 64 * mib);
}

TEST_F(files, of_a_real_tree_are_mirrored_exactly_by_curl) {
  const std::filesystem::path tree = "/usr/share/doc";
  const temp_dir scratch;
  launch({.arguments = {tree, "--access-log", "off"}});

  const protocol spoken = protocol_under_test();
  const std::string scheme = uses_tls(spoken) ? "https" : "http";
  const std::string origin = scheme + "://127.0.0.1:" + std::to_string(server().port()) + "/";
  std::vector<std::filesystem::path> originals;
  std::string transfers;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(tree)) {
    if (!entry.is_regular_file() || contains(entry.path().native(), "/.")) continue;
    if (!canonical(entry.path()).native().starts_with((tree / "").native())) continue;
    transfers += "url = " + origin + percent_encode(entry.path().lexically_relative(tree).native());
    transfers += "\noutput = " + (scratch / std::to_string(originals.size())).string() + '\n';
    originals.push_back(entry.path());
  }
  ASSERT_GT(originals.size(), 50U);

  run_tool({"curl", "--silent", "--show-error", "--fail", "--fail-early", "--noproxy", "*",
            "--insecure", spoken == protocol::h2 ? "--http2" : "--http1.1", "--parallel",
            "--parallel-max", "8", "--config", scratch.write("list", transfers)});
  for (std::size_t i = 0; i < originals.size(); ++i) {
    ASSERT_TRUE(read_file(scratch / std::to_string(i)) == read_file(originals[i])) << originals[i];
  }
}

using folders = daemon_test;

TEST_F(folders, are_served_by_their_index) {
  root().write("index.html", "top");
  root().write("docs/index.html", "docs");
  start();
  EXPECT_TRUE(delivers(get("/"), "top"));
  EXPECT_TRUE(delivers(get("/docs/?v=1"), "docs"));
  EXPECT_TRUE(delivers(get("/docs/index.html"), "docs"));
  EXPECT_THAT(get("/docs/").header("content-type"), StartsWith("text/html"));
}

TEST_F(folders, without_an_index_get_404) {
  root().write("docs/page.html", "page");
  root().write("odd/index.html/file", "the index is itself a folder");
  start();
  for (const char* target : {"/", "/docs/", "/odd/"}) {
    EXPECT_TRUE(refuses(get(target), 404)) << target;
  }
}

TEST_F(folders, redirect_to_a_trailing_slash_without_naming_a_host) {
  root().write("dir/index.html", "x");
  root().write("a b?/index.html", "x");
  root().write("\\dir/index.html", "x");
  start();

  // A browser reads a location that starts with // or /\ as another host.
  const std::map<std::string, std::string> locations{{"/dir", "/dir/"},
                                                     {"/dir?v=1", "/dir/?v=1"},
                                                     {"/a%20b%3F", "/a%20b%3F/"},
                                                     {"//dir", "/dir/"},
                                                     {"/%5Cdir", "/%5Cdir/"}};
  for (const auto& [target, location] : locations) {
    const response reply = get(target);
    EXPECT_EQ(reply.status, 301) << target;
    EXPECT_EQ(reply.header("location"), location);
  }
}

}  // namespace
}  // namespace loopserve::testing
