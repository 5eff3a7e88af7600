#include <set>

#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class compression : public site_test {
 protected:
  response get_as(const std::string& codings, const std::string& target = "/a.js") {
    return get(target, {{"Accept-Encoding", codings}});
  }

  /// On a busy machine the first replies may be the file as it is.
  response await_encoded(const std::string& codings, const std::string& target = "/a.js") {
    response reply;
    EXPECT_TRUE(eventually([&] {
      reply = get_as(codings, target);
      return reply.has("content-encoding");
    })) << codings;
    return reply;
  }

  /// The reply as the coding's own tool decodes it.
  response decoded(response reply) const {
    const std::string coding = reply.header("content-encoding");
    const std::string tool = coding == "br" ? "brotli" : coding;
    if (!tool.empty()) reply.body = run_tool({tool, "-dc", outside().write("body", reply.body)});
    return reply;
  }

  double jobs(const std::string& op) {
    return server().metric("pool_job_duration_seconds_count", {{"op", op}});
  }

  const std::string script = script_of(20 * kib);
};

TEST_F(compression, gives_each_coding_its_own_etag_for_small_and_streamed_files) {
  start();
  for (const std::size_t size : {20 * kib, streamed_size}) {
    write_settled("a.js", script_of(size));
    const response plain = get("/a.js");
    EXPECT_EQ(plain.header("vary"), "Accept-Encoding");
    std::set<std::string> etags{plain.header("etag")};
    for (const std::string coding : {"zstd", "br", "gzip"}) {
      const response reply = await_encoded(coding);
      EXPECT_EQ(reply.header("content-encoding"), coding);
      EXPECT_EQ(reply.header("content-type"), plain.header("content-type"));
      EXPECT_EQ(reply.header("vary"), "Accept-Encoding");
      EXPECT_LT(reply.body.size(), size / 4);
      EXPECT_TRUE(delivers(decoded(reply), script_of(size))) << coding;
      etags.insert(reply.header("etag"));
    }
    EXPECT_THAT(etags, SizeIs(4));
  }
}

TEST_F(compression, follows_the_weights) {
  write_settled("a.js", script);
  start();
  for (const auto& [asked, given] : header_list{{"gzip, deflate, br, zstd", "zstd"},
                                                {"gzip, br;q=0.9", "gzip"},
                                                {"zstd;q=0, *", "br"},
                                                {"GZIP ; q=0.1", "gzip"}}) {
    EXPECT_EQ(await_encoded(asked).header("content-encoding"), given) << asked;
  }
  for (const char* asked : {"identity", "deflate", "gzip;q=0", "gzip;q=0.5, identity", "*;q=0"}) {
    EXPECT_TRUE(delivers(get_as(asked), script)) << asked;
  }
}

TEST_F(compression, answers_head_and_conditions_for_the_coding_chosen) {
  write_settled("a.js", script);
  start();
  const response whole = await_encoded("gzip");
  const response head = connect().fetch({"HEAD", "/a.js", {{"Accept-Encoding", "gzip"}}});
  for (const char* name : {"etag", "content-length", "content-encoding", "vary"}) {
    EXPECT_EQ(head.header(name), whole.header(name)) << name;
  }
  const header_list::value_type held{"If-None-Match", whole.header("etag")};
  const response same = get("/a.js", {{"Accept-Encoding", "gzip"}, held});
  EXPECT_EQ(same.status, 304);
  EXPECT_EQ(same.header("vary"), "Accept-Encoding");
  EXPECT_TRUE(delivers(get("/a.js", {held}), script));
}

TEST_F(compression, never_mixes_a_range_with_a_coding) {
  write_settled("a.js", script);
  start();
  const std::string encoded_etag = await_encoded("gzip").header("etag");
  header_list asked{{"Accept-Encoding", "gzip"}, {"Range", "bytes=100-199"}};
  const response part = get("/a.js", asked);
  EXPECT_TRUE(delivers(part, script.substr(100, 100), 206));
  EXPECT_EQ(part.header("content-range"), "bytes 100-199/20480");
  EXPECT_EQ(part.header("vary"), "Accept-Encoding");
  EXPECT_FALSE(part.has("content-encoding"));
  asked.emplace_back("If-Range", encoded_etag);
  EXPECT_TRUE(delivers(get("/a.js", asked), script));
}

TEST_F(compression, works_once_for_each_version_and_remembers_absent_copies) {
  write_settled("a.js", script);
  start();
  await_encoded("gzip");
  const double compressed = jobs("compress");
  const double opened = jobs("open");
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(get_as("gzip").has("content-encoding"));
  EXPECT_THAT(jobs("compress") - compressed, Le(1));
  EXPECT_THAT(jobs("open") - opened, Le(5));

  root().replace("a.js", script_of(30 * kib));
  EXPECT_TRUE(delivers(decoded(await_encoded("gzip")), script_of(30 * kib)));
}

TEST_F(compression, sends_a_precompressed_copy_as_soon_as_it_is_made) {
  write_settled("a.js", script);
  start();
  for (int i = 0; i < 3; ++i) await_encoded("gzip, br, zstd");
  root().replace("a.js.br", "as it is on the disk");
  EXPECT_TRUE(delivers(get_as("gzip, br, zstd"), "as it is on the disk"));
}

TEST_F(compression, sends_the_only_precompressed_copy_once_encoded) {
  run_tool({"brotli", root().write("a.js", script)});
  start();
  const response reply = get_as("gzip, br");
  EXPECT_TRUE(delivers(reply, read_file(root() / "a.js.br")));
  EXPECT_EQ(reply.header("content-encoding"), "br");
  EXPECT_EQ(reply.header("vary"), "Accept-Encoding");
  EXPECT_THAT(reply.header("content-type"), StartsWith("text/javascript"));
  EXPECT_NE(reply.header("etag"), get("/a.js").header("etag"));

  const response itself = get_as("gzip, br", "/a.js.br");
  EXPECT_TRUE(delivers(itself, reply.body));
  EXPECT_FALSE(itself.has("content-encoding"));
  EXPECT_EQ(await_encoded("gzip, br;q=0.5").header("content-encoding"), "gzip");
}

TEST_F(compression, uses_a_precompressed_copy_only_while_it_is_not_older) {
  write_settled("a.js", script);
  start();
  for (const auto& [coding, name] :
       header_list{{"br", "a.js.br"}, {"zstd", "a.js.zst"}, {"gzip", "a.js.gz"}}) {
    await_encoded(coding);
    const std::string copy = random_bytes(coding == "br" ? streamed_size : 10);
    write_settled(name, copy);
    EXPECT_TRUE(delivers(get_as(coding), copy)) << name;
    set_mtime(root() / name, long_ago - 1);
    EXPECT_TRUE(delivers(decoded(get_as(coding)), script)) << name;
  }
}

TEST_F(compression, leaves_alone_what_would_not_gain_or_fit) {
  const header_list files{{"tiny.js", script_of(255)},
                          {"noise.txt", random_bytes(4 * kib)},
                          {"huge.js", script_of(mib + 1)},
                          {"a.png", script},
                          {"Packages.gz", script}};
  for (const auto& [name, content] : files) write_settled(name, content);
  root().write("a.png.gz", "never probed");
  start({"--cache-size", "8MiB"});
  for (const auto& [name, content] : files) {
    const response reply = get_as("gzip", '/' + name);
    EXPECT_TRUE(delivers(reply, content)) << name;
    EXPECT_FALSE(reply.has("content-encoding")) << name;
  }
  EXPECT_FALSE(get("/a.png").has("vary"));
}

TEST_F(compression, can_be_turned_off) {
  write_settled("a.js", script);
  root().write("a.js.gz", "copy");
  start({"--compression=false"});
  EXPECT_TRUE(delivers(get_as("gzip, br"), script));
  EXPECT_FALSE(get("/a.js").has("vary"));
}

TEST_F(compression, applies_to_the_fallback_and_the_error_page) {
  write_settled("index.html", script);
  write_settled("404.html", script_of(kib));
  start({"--spa"});
  EXPECT_TRUE(delivers(decoded(await_encoded("br", "/deep/link")), script));
  EXPECT_TRUE(delivers(decoded(await_encoded("br", "/gone.js")), script_of(kib), 404));
  EXPECT_EQ(await_encoded("br", "/404.html").header("cache-control"), "no-cache");
}

TEST_F(compression, outlives_clients_that_leave_while_it_works) {
  const std::string large = script_of(2 * mib);
  write_settled("a.js", large);
  start();
  await_encoded("zstd");
  for (int i = 0; i < 10; ++i) connect().send({"GET", "/a.js", {{"Accept-Encoding", "br"}}});
  EXPECT_TRUE(delivers(decoded(await_encoded("br")), large));
  connect().send({"GET", "/a.js", {{"Accept-Encoding", "gzip"}}});
}

}  // namespace
}  // namespace loopserve::testing
