#include "server/log/access_format.hpp"

#include <gtest/gtest.h>

#include "server/log/escape.hpp"

namespace loopserve::log {
namespace {

using namespace std::chrono_literals;

std::string awkward_line(access_format format) {
  const access_record record{
      .time = std::chrono::system_clock::time_point{1'700'049'600'007ms},
      .peer = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 1}},
      .result = {.status = 200, .body_bytes = 5, .sending = 1500ms, .total = 1500ms},
      .protocol = "HTTP/1.1",
      .method = "GET",
      .path = "/a\"b",
      .referer = "https://user:secret@example.org/a@b?token=secret",
      .user_agent = "x\t\\\xff"};
  std::string line;
  access_formatter{format}.append(line, record);
  return line;
}

TEST(access_format, json_escapes_text_and_leaves_out_secrets) {
  const std::string line = awkward_line(access_format::json);
  const std::string_view expected =
      R"({"time":"2023-11-15T12:00:00.007Z","client":"192.0.2.1","method":"GET","path":"/a\"b",)"
      R"("protocol":"HTTP/1.1","status":200,"bytes":5,"duration_seconds":1.500000,)"
      R"("pool_wait_seconds":0,"disk_seconds":0,"loop_wait_seconds":0,"send_seconds":1.500000,)"
      R"("referer":"https://example.org/a@b","user_agent":"x\u0009\\)"
      "\uFFFD\"}";
  EXPECT_EQ(line, expected);
}

TEST(access_format, combined_escapes_text_and_leaves_out_secrets) {
  const std::string_view expected =
      R"(192.0.2.1 - - [15/Nov/2023:12:00:00 +0000] "GET /a\x22b HTTP/1.1" 200 5 )"
      R"("https://example.org/a@b" "x\x09\x5C\xFF")";
  EXPECT_EQ(awkward_line(access_format::combined), expected);
}

TEST(one_line, keeps_letters_and_escapes_controls) {
  EXPECT_EQ(one_line("peña\n\x1b[2J"), "peña\\x0A\\x1B[2J");
}

}  // namespace
}  // namespace loopserve::log
