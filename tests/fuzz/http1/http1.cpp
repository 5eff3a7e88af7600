// One HTTP/1 connection. An input is what the client sends, then `|||`, then a script.

#include <charconv>
#include <optional>

#include <fmt/core.h>

#include "server/http/text.hpp"
#include "tests/fuzz/common/conversation.hpp"

namespace loopserve::fuzz {
namespace {

/// `**`, L and N repeats the L bytes before it N * N / 8 times, so that short inputs reach limits.
std::string expand(input written) {
  constexpr std::size_t longest = 40'000;
  std::string bytes{written.until("**")};
  while (!written.empty()) {
    const std::size_t length = std::min<std::size_t>(written.byte(), bytes.size());
    const std::size_t root = written.byte();
    const std::string part = bytes.substr(bytes.size() - length);
    for (std::size_t count = root * root / 8; count != 0 && length != 0 && bytes.size() < longest;
         --count) {
      bytes += part;
    }
    bytes += written.until("**");
  }
  // Split input is not parsed again until a head could be complete, so the last one has to end.
  return bytes + "\r\n\r\n";
}

struct response_head {
  unsigned status = 0;
  std::optional<std::size_t> length;
  std::string_view digest;
  std::string_view connection;
};

template <class Number>
Number whole_number(std::string_view digits) {
  Number value = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), value);
  require(failure == std::errc{} && end == digits.end(), "a number is all digits");
  return value;
}

response_head read_head(input lines) {
  input first{lines.until("\r\n")};
  require(first.until(" ") == "HTTP/1.1", "a response starts with the version");
  response_head head{.status = whole_number<unsigned>(first.until(" "))};
  require(!first.empty() && !contains_any(first.rest(), "\r\n"), "a status has a reason");
  while (!lines.empty()) {
    input line{lines.until("\r\n")};
    require(!contains_any(line.rest(), {"\r\n\0", 3}), "a header is one line");
    const std::string name = http::lowercase(line.until(": "));
    require(!name.empty() && !line.empty(), "a header has a name and a value");
    if (name == "content-length") {
      require(!head.length, "a response has one length");
      head.length = whole_number<std::size_t>(line.rest());
    }
    if (name == digest_header) head.digest = line.rest();
    if (name == "connection") head.connection = line.rest();
  }
  require(head.length.has_value() == (head.status != 304), "all but a 304 have a length");
  return head;
}

/// Checks the output against what the server says that it did. Returns a line for each response.
std::vector<std::string> read_responses(const transcript& talk) {
  std::vector<std::string> responses;
  input output{talk.output};
  for (const transcript::exchange& each : talk.exchanges) {
    const bool is_last = &each == &talk.exchanges.back();
    const bool aborted = each.result.aborted != http::abort_reason::none;
    require(is_last || !aborted, "an aborted response is the last");
    if (!contains(output.rest(), "\r\n\r\n")) {
      require(aborted, "only an aborted response lacks its head");
      return responses;
    }
    const response_head head = read_head(input{output.until("\r\n\r\n")});
    require(head.status == each.result.status, "the status sent is the one reported");
    require(is_last || head.connection != "close", "nothing follows Connection: close");

    const std::size_t length = each.method == http::method::head ? 0 : head.length.value_or(0);
    const std::string_view body = output.take(length);
    require(body.size() == each.result.body_bytes, "the bytes sent are those reported");
    require(aborted || body.size() == length, "a response that was not aborted is whole");
    if (head.digest.empty()) {
      require(head.status == 503 || (head.status >= 400 && head.connection == "close"),
              "a refusal of a bad request ends the connection");
      // Which of a head's faults is met first depends on how much of it has come.
      responses.emplace_back("refused");
    } else {
      require(body_of_size(length).starts_with(body), "a body is the handler's");
      responses.push_back(
          fmt::format("{} {} {} {}", head.status, head.digest, head.connection, body.size()));
    }
  }
  require(output.empty(), "every response is reported");
  return responses;
}

int test_http1(input bytes) {
  const std::string sent = expand(input{bytes.until(script_mark)});
  const transcript split = converse(sent, bytes, false);
  const std::vector<std::string> responses = read_responses(split);
  if (split.too_long) return useless_input;
  if (split.disturbed || bytes.empty()) return 0;

  const transcript whole = converse(sent, input{""}, false);
  require(whole.too_long || responses == read_responses(whole), "splits change no response");
  return 0;
}

}  // namespace
}  // namespace loopserve::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return loopserve::fuzz::test_http1({data, size});
}
