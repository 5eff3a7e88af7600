#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

/// Each test runs on a file that is cached and on one that is streamed.
class sized_file_test : public daemon_test, public ::testing::WithParamInterface<std::size_t> {
 protected:
  void SetUp() override {
    write_settled("file", content());
    start();
  }

  static std::string content(std::uint64_t version = 1) {
    return random_bytes(GetParam(), version);
  }
  static std::string size() { return std::to_string(GetParam()); }

  void expect_range(const std::string& range, std::size_t first, std::size_t last) {
    const response reply = get("/file", {{"Range", "bytes=" + range}});
    EXPECT_TRUE(delivers(reply, content().substr(first, last - first + 1), 206)) << range;
    EXPECT_EQ(reply.header("content-range"),
              "bytes " + std::to_string(first) + '-' + std::to_string(last) + '/' + size());
  }

  response resume(const std::string& validator) {
    return get("/file", {{"Range", "bytes=100-"}, {"If-Range", validator}});
  }
};

using byte_ranges = sized_file_test;
using validators = sized_file_test;

INSTANTIATE_TEST_SUITE_P(of_size, byte_ranges, ::testing::Values(536, streamed_size));
INSTANTIATE_TEST_SUITE_P(of_size, validators, ::testing::Values(536, streamed_size));

TEST_P(byte_ranges, select_part_of_the_file) {
  const std::size_t last = GetParam() - 1;
  expect_range("0-0", 0, 0);
  expect_range("10-19", 10, 19);
  expect_range("500-", 500, last);
  expect_range("-36", last - 35, last);
  expect_range(std::to_string(last) + "-", last, last);
}

TEST_P(byte_ranges, are_clipped_to_the_file) {
  expect_range("50-9999999", 50, GetParam() - 1);
  expect_range("-9999999", 0, GetParam() - 1);
}

TEST_P(byte_ranges, beyond_the_end_get_416) {
  for (const std::string& range : {size() + "-", std::string("5000000-"), std::string("-0")}) {
    const response reply = get("/file", {{"Range", "bytes=" + range}});
    EXPECT_EQ(reply.status, 416) << range;
    EXPECT_EQ(reply.header("content-range"), "bytes */" + size());
  }
}

TEST_P(byte_ranges, that_are_not_understood_give_the_whole_file) {
  for (const char* range : {"lines=1-2", "bytes=x-y", "bytes=0-1,x"}) {
    EXPECT_TRUE(delivers(get("/file", {{"Range", range}}), content())) << range;
  }
}

TEST_P(validators, that_match_give_304) {
  const response first = get("/file");
  const std::string etag = first.header("etag");
  http_client client = connect();
  for (const std::string& tags : {etag, "W/" + etag, "\"other\", " + etag, std::string("*")}) {
    const response reply = client.get("/file", {{"If-None-Match", tags}});
    EXPECT_EQ(reply.status, 304) << tags;
    EXPECT_EQ(reply.header("etag"), etag);
  }
  EXPECT_EQ(client.get("/file", {{"If-Modified-Since", first.header("last-modified")}}).status,
            304);
  EXPECT_TRUE(delivers(client.get("/file"), content()));
}

TEST_P(validators, that_do_not_match_give_the_file) {
  const std::string date = get("/file").header("last-modified");
  const std::vector<header_list> conditions{
      {{"If-None-Match", "\"other\""}},
      {{"If-Modified-Since", "Tue, 31 Dec 2019 23:59:59 GMT"}},
      {{"If-Modified-Since", "yesterday"}},
      {{"If-None-Match", "\"other\""}, {"If-Modified-Since", date}},
  };
  for (const header_list& headers : conditions) {
    EXPECT_TRUE(delivers(get("/file", headers), content())) << headers.front().second;
  }
}

TEST_P(validators, guard_a_request_with_412) {
  EXPECT_TRUE(delivers(get("/file", {{"If-Match", get("/file").header("etag")}}), content()));
  EXPECT_EQ(get("/file", {{"If-Match", "\"other\""}}).status, 412);
  EXPECT_EQ(get("/file", {{"If-Unmodified-Since", "Tue, 31 Dec 2019 23:59:59 GMT"}}).status, 412);
}

TEST_P(validators, resume_a_download_only_of_the_same_bytes) {
  const response first = get("/file");
  EXPECT_TRUE(delivers(resume(first.header("etag")), content().substr(100), 206));
  EXPECT_TRUE(delivers(resume(first.header("last-modified")), content().substr(100), 206));
  EXPECT_TRUE(delivers(resume("W/" + first.header("etag")), content()));

  root().replace("file", content(2));
  EXPECT_TRUE(delivers(resume(first.header("etag")), content(2)));
  EXPECT_TRUE(delivers(resume(first.header("last-modified")), content(2)));
}

TEST_P(validators, notice_new_content_of_the_same_size_and_date) {
  for (std::uint64_t version = 2; version < 8; ++version) {
    const response old = get("/file");
    if (version % 2 == 0) {
      write_settled("file", content(version));
    } else {
      write_settled("next", content(version));
      std::filesystem::rename(root() / "next", root() / "file");
    }

    const std::string etag = old.header("etag");
    const std::string date = old.header("last-modified");
    EXPECT_TRUE(delivers(get("/file", {{"If-None-Match", etag}}), content(version)));
    EXPECT_TRUE(delivers(get("/file", {{"If-Modified-Since", date}}), content(version)));
    EXPECT_TRUE(delivers(resume(etag), content(version)));
    EXPECT_TRUE(delivers(resume(date), content(version)));
  }
}

TEST_P(validators, do_not_trust_the_date_of_a_reproducible_build) {
  set_mtime(root() / "file", 1);
  const std::string date = "Thu, 01 Jan 1970 00:00:01 GMT";
  EXPECT_TRUE(delivers(get("/file", {{"If-Modified-Since", date}}), content()));
  EXPECT_TRUE(delivers(resume(date), content()));
}

TEST_P(validators, do_not_take_a_rollback_for_no_change) {
  const std::string date = get("/file").header("last-modified");
  set_mtime(root().write("file", content(2)), long_ago - 3600);
  EXPECT_TRUE(delivers(get("/file", {{"If-Modified-Since", date}}), content(2)));
}

TEST_P(validators, let_a_download_resume_on_another_replica) {
  daemon_process replica({.arguments = {root().path()}});
  const bool resumed = eventually([&] {
    const header_list headers{{"Range", "bytes=100-"}, {"If-Range", get("/file").header("etag")}};
    return static_cast<bool>(delivers(replica.get("/file", headers), content().substr(100), 206));
  });
  EXPECT_TRUE(resumed);
}

using etags = daemon_test;

TEST_F(etags, of_small_files_depend_on_the_content_alone) {
  const temp_dir other_copy;
  write_settled("app.js", "the same bytes");
  other_copy.write("app.js", "the same bytes");
  start();
  daemon_process replica({.arguments = {other_copy.path()}});

  const std::string etag = get("/app.js").header("etag");
  EXPECT_EQ(replica.get("/app.js", {{"If-None-Match", etag}}).status, 304);
}

using extreme_ranges = daemon_test;

TEST_F(extreme_ranges, of_an_empty_file_give_200) {
  root().write("empty", "");
  start();
  EXPECT_TRUE(delivers(get("/empty", {{"Range", "bytes=0-"}}), ""));
}

TEST_F(extreme_ranges, reach_past_four_gibibytes) {
  write_at(root() / "huge", 4 * gib - 3, "across");
  write_at(root() / "huge", 5 * gib - 3, "end");
  start();

  const response across = get("/huge", {{"Range", "bytes=4294967293-4294967298"}});
  EXPECT_TRUE(delivers(across, "across", 206));
  EXPECT_EQ(across.header("content-range"), "bytes 4294967293-4294967298/5368709120");
  EXPECT_TRUE(delivers(get("/huge", {{"Range", "bytes=-3"}}), "end", 206));
  EXPECT_TRUE(delivers(get("/huge", {{"Range", "bytes=5368709117-"}}), "end", 206));
}

}  // namespace
}  // namespace loopserve::testing
