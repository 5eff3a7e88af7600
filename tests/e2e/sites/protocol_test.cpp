#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class several_ranges : public site_test, public ::testing::WithParamInterface<std::size_t> {
 protected:
  using spans = std::vector<std::pair<std::size_t, std::size_t>>;

  void SetUp() override {
    write_settled("a.pdf", content);
    start();
  }

  ::testing::AssertionResult holds(const response& reply, const spans& parts) const {
    const std::string prefix = "multipart/byteranges; boundary=";
    const std::string type = reply.header("content-type");
    if (!type.starts_with(prefix)) return ::testing::AssertionFailure() << type;
    const std::string delimiter = "\r\n--" + type.substr(prefix.size());
    std::string body;
    for (const auto& [first, last] : parts) {
      body += delimiter + "\r\nContent-Type: application/pdf\r\nContent-Range: bytes " +
              std::to_string(first) + '-' + std::to_string(last) + '/' +
              std::to_string(content.size()) + "\r\n\r\n" + content.substr(first, last - first + 1);
    }
    return delivers(reply, body + delimiter + "--\r\n", 206);
  }

  const std::string content = random_bytes(GetParam());
};

TEST_P(several_ranges, arrive_in_the_order_asked_and_leave_the_connection_usable) {
  const std::size_t last = content.size() - 1;
  http_client client = connect();
  const header_list asked{{"Range", "bytes=20-29, 0-0,99999999999-,100-"}};
  const response reply = client.get("/a.pdf", asked);
  EXPECT_TRUE(holds(reply, {{20, 29}, {0, 0}, {100, last}}));
  EXPECT_FALSE(reply.has("content-range"));
  EXPECT_EQ(client.fetch({"HEAD", "/a.pdf", asked}).header("etag"), reply.header("etag"));
  EXPECT_TRUE(
      holds(client.get("/a.pdf", {{"Range", "bytes=50-" + std::to_string(last - 20) + ",-5"}}),
            {{50, last - 20}, {last - 4, last}}));
  EXPECT_TRUE(delivers(client.get("/a.pdf"), content));
}

TEST_P(several_ranges, cannot_multiply_the_file) {
  EXPECT_TRUE(delivers(get("/a.pdf", {{"Range", "bytes=0-,0-,0-,5-9"}}), content, 206));
  std::string header = "bytes=";
  spans parts;
  for (std::size_t at = 0; at < 400; at += 2) {
    header += std::to_string(at) + '-' + std::to_string(at) + ',';
    parts.emplace_back(at, at);
  }
  EXPECT_TRUE(holds(get("/a.pdf", {{"Range", header}}), parts));
  EXPECT_TRUE(delivers(get("/a.pdf", {{"Range", header + "500-500"}}), content));
}

INSTANTIATE_TEST_SUITE_P(of_a_file, several_ranges, ::testing::Values(1000, 6 * mib),
                         ::testing::PrintToStringParamName());

using http_semantics = site_test;

TEST_F(http_semantics, cuts_several_ranges_short_when_the_file_is_rewritten) {
  write_settled("big", random_bytes(unbufferable_size));
  start();
  http_client client = server().connect(64 * kib);
  client.send({"GET", "/big", {{"Range", "bytes=10-,0-4"}}});
  ASSERT_EQ(client.receive_head().status, 206);
  write_at(root() / "big", 0, "other");
  EXPECT_FALSE(finish_download(client).complete);
}

TEST_F(http_semantics, says_which_methods_it_allows) {
  start();
  for (const char* target : {"/", "*"}) {
    const response reply = connect().fetch({"OPTIONS", target});
    EXPECT_EQ(reply.status, 204);
    EXPECT_EQ(reply.header("allow"), "GET, HEAD, OPTIONS");
  }
  const response refused = connect().fetch({"DELETE", "/"});
  EXPECT_TRUE(refuses(refused, 405));
  EXPECT_EQ(refused.header("allow"), "GET, HEAD, OPTIONS");
}

TEST_F(http_semantics, reads_all_three_forms_of_date_and_prefers_etags) {
  write_settled("a", "x");
  start();
  for (const char* date : {"Tue, 31 Dec 2019 00:00:00 GMT", "Tuesday, 31-Dec-19 00:00:00 GMT",
                           "Tue Dec 31 00:00:00 2019"}) {
    EXPECT_EQ(get("/a", {{"If-Unmodified-Since", date}}).status, 412) << date;
    EXPECT_EQ(get("/a", {{"If-Unmodified-Since", date}, {"If-Match", "*"}}).status, 200) << date;
  }
}

}  // namespace
}  // namespace loopserve::testing
