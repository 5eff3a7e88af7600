#include "server/log/access_format.hpp"

#include <algorithm>
#include <array>

#include <fmt/chrono.h>
#include <fmt/compile.h>

#include <loopserve/text.hpp>

#include "server/log/escape.hpp"

namespace loopserve::log {
namespace {

bool needs_escape(unsigned char byte) {
  return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

void append_number(std::string& out, std::uint64_t value) {
  const fmt::format_int digits{value};
  out.append(digits.data(), digits.size());
}

void append_json_text(std::string& out, std::string_view key, std::string_view text) {
  out += key;
  if (std::ranges::any_of(text, needs_escape)) {
    out += to_json_string(text);
  } else {
    out += '"';
    out += text;
    out += '"';
  }
}

void append_json_seconds(std::string& out, std::string_view key, std::chrono::nanoseconds span) {
  out += key;
  const auto micros = static_cast<std::uint64_t>(span.count()) / 1000;
  if (micros == 0) {
    out += '0';
    return;
  }
  std::array<char, 32> text{};
  out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}.{:06}"), micros / 1'000'000,
                                         micros % 1'000'000));
}

void append_or_dash(std::string& out, std::string_view text) {
  append_escaped(out, text.empty() ? "-" : text, needs_escape);
}

}  // namespace

std::string without_secrets(std::string_view url) {
  std::string kept{url.substr(0, url.find_first_of("?#"))};
  if (const std::size_t slashes = kept.find("//"); slashes != std::string::npos) {
    const std::size_t authority = slashes + 2;
    const std::size_t at = kept.rfind('@', kept.find('/', authority));
    if (at != std::string::npos && at >= authority) kept.erase(authority, at + 1 - authority);
  }
  return kept;
}

void access_formatter::append(std::string& out, const access_record& record) {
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
  if (format_ == access_format::json) {
    append_json(out, record);
  } else {
    append_combined(out, record);
  }
}

void access_formatter::append_json(std::string& out, const access_record& record) const {
  const http::outcome& result = record.result;
  const auto millis = std::chrono::floor<std::chrono::milliseconds>(record.time - second_).count();
  std::array<char, 32> fraction{};
  out.append(R"({"time":")").append(second_text_);
  out.append(fraction.data(), fmt::format_to(fraction.data(), FMT_COMPILE(".{:03}Z"), millis));
  append_json_text(out, R"(","client":)", peer_text_);
  append_json_text(out, R"(,"method":)", record.method);
  append_json_text(out, R"(,"path":)", record.path);
  append_json_text(out, R"(,"protocol":)", record.protocol);
  append_number(out.append(R"(,"status":)"), result.status);
  append_number(out.append(R"(,"bytes":)"), result.body_bytes);
  append_json_seconds(out, R"(,"duration_seconds":)", result.total);
  append_json_seconds(out, R"(,"pool_wait_seconds":)", result.storage.pool_wait);
  append_json_seconds(out, R"(,"disk_seconds":)", result.storage.disk);
  append_json_seconds(out, R"(,"loop_wait_seconds":)", result.loop_wait);
  append_json_seconds(out, R"(,"send_seconds":)", result.sending);
  append_json_text(out, R"(,"referer":)", without_secrets(record.referer));
  append_json_text(out, R"(,"user_agent":)", record.user_agent);
  if (result.aborted != http::abort_reason::none) {
    append_json_text(out, R"(,"aborted":true,"abort_reason":)", to_string(result.aborted));
  }
  out += '}';
}

void access_formatter::append_combined(std::string& out, const access_record& record) const {
  out.append(peer_text_).append(" - - [").append(second_text_).append(" +0000] \"");
  append_or_dash(out, record.method);
  append_or_dash(out.append(" "), record.path);
  append_or_dash(out.append(" "), record.protocol);
  append_number(out.append("\" "), record.result.status);
  append_number(out.append(" "), record.result.body_bytes);
  append_or_dash(out.append(" \""), without_secrets(record.referer));
  append_or_dash(out.append("\" \""), record.user_agent);
  out += '"';
}

}  // namespace loopserve::log
