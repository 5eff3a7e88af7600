#include "server/log/access_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include <fmt/chrono.h>

#include <loopserve/text.hpp>

#include "server/log/escape.hpp"

namespace loopserve::log {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t longest_number = 20;

bool needs_escape(unsigned char byte) {
  return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

bool is_plain(std::string_view text) {
  using block = signed char __attribute__((vector_size(16)));
  if (text.size() < sizeof(block)) return std::ranges::none_of(text, needs_escape);
  block found{};
  const auto test = [&](std::size_t at) {
    block bytes;
    std::memcpy(&bytes, &text[at], sizeof bytes);
    // Being signed, the bytes from 0x80 up are below a space.
    found |= (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\');
  };
  const std::size_t last = text.size() - sizeof(block);
  for (std::size_t at = 0; at < last; at += sizeof(block)) test(at);
  test(last);
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(found);
  return (halves[0] | halves[1]) == 0;
}

// Each of these returns the end of what it wrote.

[[gnu::always_inline]] inline char* put(char* out, std::string_view text) {
  return std::copy_n(text.data(), text.size(), out);
}

char* put_number(char* out, std::uint64_t value) {
  return std::to_chars(out, out + longest_number, value).ptr;
}

char* put_three_digits(char* out, std::uint64_t value) {
  *out++ = static_cast<char>('0' + value / 100);
  *out++ = static_cast<char>('0' + value / 10 % 10);
  *out++ = static_cast<char>('0' + value % 10);
  return out;
}

char* put_seconds(char* out, std::chrono::nanoseconds span) {
  const auto micros = static_cast<std::uint64_t>(span.count()) / 1000;
  if (micros == 0) return put(out, "0"sv);
  out = micros < 1'000'000 ? put(out, "0"sv) : put_number(out, micros / 1'000'000);
  out = put_three_digits(put(out, "."sv), micros / 1000 % 1000);
  return put_three_digits(out, micros % 1000);
}

/// Without the quotes.
char* put_json_text(char* out, std::string_view text) {
  if (is_plain(text)) return put(out, text);
  const std::string quoted = to_json_string(text);
  return put(out, std::string_view{quoted}.substr(1, quoted.size() - 2));
}

char* put_or_dash(char* out, std::string_view text) {
  if (is_plain(text)) return put(out, text.empty() ? "-"sv : text);
  std::string escaped;
  append_escaped(escaped, text, needs_escape);
  return put(out, escaped);
}

/// Leaves out the query, the fragment and any credentials. `scratch` may hold the result.
std::string_view without_secrets(std::string_view url, std::string& scratch) {
  if (url.empty()) return url;
  url = url.substr(0, url.find('?'));
  url = url.substr(0, url.find('#'));
  const std::size_t slashes = url.find("//");
  if (slashes == std::string_view::npos || url.find('@') == std::string_view::npos) return url;
  const std::size_t authority = slashes + 2;
  const std::size_t at = url.rfind('@', url.find('/', authority));
  if (at == std::string_view::npos || at < authority) return url;
  return scratch.assign(url).erase(authority, at + 1 - authority);
}

}  // namespace

char* access_formatter::write(char* out, const access_record& record) {
  const auto second = std::chrono::floor<std::chrono::seconds>(record.time);
  if (second != second_ || second_text_.empty()) {
    second_ = second;
    const std::tm parts = fmt::gmtime(std::chrono::system_clock::to_time_t(second));
    second_text_ = format_ == access_format::json ? fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts)
                                                  : fmt::format("{:%d/%b/%Y:%H:%M:%S}", parts);
  }
  if (record.peer != peer_ || peer_text_.empty()) {
    peer_ = record.peer;
    peer_text_ = peer_.to_string();
  }
  return format_ == access_format::json ? write_json(out, record) : write_combined(out, record);
}

char* access_formatter::write_json(char* out, const access_record& record) {
  const http::outcome& result = record.result;
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(record.time - second_).count();
  out = put(put(out, R"({"time":")"sv), second_text_);
  out = put_three_digits(put(out, "."sv), static_cast<std::uint64_t>(millis));
  out = put(put(out, R"(Z","client":")"sv), peer_text_);
  out = put_json_text(put(out, R"(","method":")"sv), record.method);
  out = put_json_text(put(out, R"(","path":")"sv), record.path);
  out = put(put(out, R"(","protocol":")"sv), record.protocol);
  out = put_number(put(out, R"(","status":)"sv), result.status);
  out = put_number(put(out, R"(,"bytes":)"sv), result.body_bytes);
  out = put_seconds(put(out, R"(,"duration_seconds":)"sv), result.total);
  out = put_seconds(put(out, R"(,"pool_wait_seconds":)"sv), result.storage.pool_wait);
  out = put_seconds(put(out, R"(,"disk_seconds":)"sv), result.storage.disk);
  out = put_seconds(put(out, R"(,"loop_wait_seconds":)"sv), result.loop_wait);
  out = put_seconds(put(out, R"(,"send_seconds":)"sv), result.sending);
  out = put_json_text(put(out, R"(,"referer":")"sv), without_secrets(record.referer, scratch_));
  out = put_json_text(put(out, R"(","user_agent":")"sv), record.user_agent);
  if (result.aborted != http::abort_reason::none) {
    out = put(put(out, R"(","aborted":true,"abort_reason":")"sv), to_string(result.aborted));
  }
  return put(out, "\"}\n"sv);
}

char* access_formatter::write_combined(char* out, const access_record& record) {
  out = put(put(put(out, peer_text_), " - - ["sv), second_text_);
  out = put_or_dash(put(out, " +0000] \""sv), record.method);
  out = put_or_dash(put(out, " "sv), record.path);
  out = put_or_dash(put(out, " "sv), record.protocol);
  out = put_number(put(out, "\" "sv), record.result.status);
  out = put_number(put(out, " "sv), record.result.body_bytes);
  out = put_or_dash(put(out, " \""sv), without_secrets(record.referer, scratch_));
  out = put_or_dash(put(out, "\" \""sv), record.user_agent);
  return put(out, "\"\n"sv);
}

}  // namespace loopserve::log
