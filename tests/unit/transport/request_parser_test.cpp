#include "server/transport/request_parser.hpp"

#include <gtest/gtest.h>

namespace loopserve::transport {
namespace {

unsigned refusal_of(const std::string& input) {
  http::request request;
  joined_fields joined;
  return parse_head(input, request, joined).refused.status;
}

TEST(request_parser, keeps_the_fields_that_matter) {
  const std::string first =
      "GET /a HTTP/1.1\r\nhOsT: h\r\nX-Other: 1\r\nIf-None-Match: \"a\"\r\nRange:  bytes=1- \r\n"
      "If-None-Match: \"b\"\r\nX-Forwarded-For:\r\n\r\n";
  const std::string input = first + "GET /next";
  http::request request;
  joined_fields joined;
  const parsed_head head = parse_head(input, request, joined);
  EXPECT_EQ(head.outcome, parsed_head::state::complete);
  EXPECT_EQ(head.size, first.size());
  EXPECT_TRUE(head.keep_alive);
  EXPECT_EQ(request[http::field::host], "h");
  EXPECT_EQ(request[http::field::range], "bytes=1-");
  EXPECT_EQ(request[http::field::if_none_match], "\"a\",\"b\"");
  EXPECT_NE(request[http::field::forwarding], "");
}

TEST(request_parser, waits_on_every_prefix_of_a_good_head) {
  const std::string whole = "HEAD /a?b HTTP/1.1\r\nHost: h\r\nAccept: */*\r\n\r\n";
  for (std::size_t size = 1; size < whole.size(); ++size) {
    http::request request;
    joined_fields joined;
    EXPECT_EQ(parse_head(whole.substr(0, size), request, joined).outcome,
              parsed_head::state::incomplete)
        << size;
  }
}

TEST(request_parser, refuses_ambiguous_fields) {
  const std::vector<std::pair<std::string, unsigned>> cases{
      {"Host: h\r\nContent-Length: 0\r\n", 0},
      {"Host: [::1]:80\r\nTransfer-Encoding: Chunked\r\n", 0},
      {"", 400},
      {"Host: h\r\nHost: h\r\n", 400},
      {"Host: a b\r\n", 400},
      {"Host : h\r\n", 400},
      {"Host: h\r\nA: b\r\n c\r\n", 400},
      {"Host:\r\n h\r\n", 400},
      {"Host: h\r\nContent-Length: 1\r\nContent-Length: 2\r\n", 400},
      {"Host: h\r\nContent-Length: -1\r\n", 400},
      {"Host: h\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n", 400},
      {"Host: h\r\nTransfer-Encoding: gzip\r\nContent-Length: 1\r\n", 400},
      {"Host: h\r\nTransfer-Encoding: gzip\r\n", 400},
      {"Host: h\r\nTransfer-Encoding: chunked, gzip\r\n", 400},
      {"Host: h\r\nTransfer-Encoding: gzip, chunked\r\n", 501},
      {"Host: h\r\nA: " + std::string(head_limit, 'a') + "\r\n", 431},
  };
  for (const auto& [fields, status] : cases) {
    EXPECT_EQ(refusal_of("GET / HTTP/1.1\r\n" + fields + "\r\n"), status) << fields.substr(0, 80);
  }
}

TEST(request_parser, never_waits_for_more_than_the_limit) {
  std::string input = "GET / HTTP/1.1\r\nCookie: ";
  input.resize(head_limit, 'a');
  EXPECT_EQ(refusal_of(input), 431U);
}

TEST(request_parser, refuses_bad_request_lines) {
  const std::vector<std::pair<std::string, unsigned>> cases{
      {"GET / HTTP/1.0\r\n", 0},
      {"GET / HTTP/2.0\r\n", 505},
      {"GET / HTTP/1.0\n", 400},
      {"GET /a b HTTP/1.0\r\n", 400},
      {"GET /\r\n", 400},
      {"GET / x\r\n", 400},
      {"\x16\x03\x01", 400},
      {"GET /" + std::string(target_limit, 'a') + " HTTP/1.0\r\n", 414},
      {"GET /" + std::string(head_limit, 'a'), 414},
  };
  for (const auto& [line, status] : cases) {
    EXPECT_EQ(refusal_of(line + "\r\n"), status) << line.substr(0, 80);
  }
}

}  // namespace
}  // namespace loopserve::transport
