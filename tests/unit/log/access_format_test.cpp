#include "server/log/access_format.hpp"

#include <gtest/gtest.h>

#include "server/log/escape.hpp"

namespace loopserve::log {
namespace {

using namespace std::chrono_literals;

std::string line_of(const access_record& record, access_format format) {
  std::string line(access_formatter::room_for(record.method.size() + record.path.size() +
                                              record.referer.size() + record.user_agent.size()),
                   '\0');
  const char* const end = access_formatter{format}.write(line.data(), record);
  const auto size = static_cast<std::size_t>(end - line.data());
  EXPECT_LE(size, line.size());
  EXPECT_EQ(line.find('\n'), size - 1);
  return line.substr(0, size - 1);
}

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
  return line_of(record, format);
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

TEST(access_format, escapes_each_unsafe_byte_wherever_it_stands) {
  for (std::size_t size = 1; size <= 34; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      for (const char unsafe : {'\0', '\x1f', '"', '\\', '\x7f', '\x80', '\xff'}) {
        std::string agent(size, '~');
        agent[at] = unsafe;
        ASSERT_NE(line_of({.user_agent = agent}, access_format::combined).find("\\x"),
                  std::string::npos)
            << int{unsafe} << " at " << at << " of " << size;
      }
    }
  }
}

TEST(access_format, fits_the_longest_line_in_the_room_that_it_asks_for) {
  constexpr auto longest = std::chrono::nanoseconds::max();
  const std::string controls(500, '\x01');
  access_record record{.result = {.status = 599,
                                  .aborted = http::abort_reason::shutdown,
                                  .body_bytes = UINT64_MAX,
                                  .loop_wait = longest,
                                  .sending = longest,
                                  .storage = {longest, longest},
                                  .total = longest},
                       .protocol = "HTTP/1.1",
                       .method = controls,
                       .path = controls,
                       .referer = controls,
                       .user_agent = controls};
  record.peer.bytes.fill(0xee);
  EXPECT_TRUE(line_of(record, access_format::json).ends_with(R"("abort_reason":"shutdown"})"));
}

TEST(one_line, keeps_letters_and_escapes_controls) {
  EXPECT_EQ(one_line("peña\n\x1b[2J"), "peña\\x0A\\x1B[2J");
}

}  // namespace
}  // namespace loopserve::log
