#include "server/transport/head_encoder.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include <fmt/format.h>

namespace loopserve::transport {
namespace {

// The status line, Date, Content-Length, Connection and the blank line.
constexpr std::size_t fixed_lines_bound = 192;
constexpr std::size_t longest_number = 20;

char* put(char* out, std::string_view text) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

char* put_number(char* out, std::uint64_t number) {
  return std::to_chars(out, out + longest_number, number).ptr;
}

void encode_shared(const http::header_list& headers) {
  std::string& bytes = headers.http1.bytes;
  std::size_t size = 0;
  const auto measure = [&size](const http::header& each) {
    size += each.name.size() + each.value.size() + 4;
  };
  std::ranges::for_each(headers.general, measure);
  std::ranges::for_each(headers.content, measure);
  bytes.reserve(size);
  const auto append = [&bytes](const http::header& each) {
    bytes.append(each.name).append(": ").append(each.value).append("\r\n");
  };
  std::ranges::for_each(headers.general, append);
  headers.http1.general_size = bytes.size();
  std::ranges::for_each(headers.content, append);
}

char* put_status_line(char* out, unsigned status) {
  if (status == 200) return put(out, "HTTP/1.1 200 OK");
  out = put_number(put(out, "HTTP/1.1 "), status);
  return put(put(out, " "), http::reason_phrase(status));
}

}  // namespace

void head_encoder::set_date(http::date now) {
  if (now == date_) return;
  date_ = now;
  http::format_date(now, date_text_);
}

std::size_t head_encoder::size_bound(const http::response& answer) {
  if (answer.headers->http1.bytes.empty()) encode_shared(*answer.headers);
  std::size_t size = fixed_lines_bound + answer.headers->http1.bytes.size();
  for (const auto& extra : answer.extras) size += extra.name.size() + extra.size + 4;
  return size;
}

char* head_encoder::encode(char* out, const http::response& answer, persistence after) const {
  out = put_status_line(out, answer.status);
  out = put(put(put(out, "\r\nDate: "), date_text_), "\r\n");

  const auto& shared = answer.headers->http1;
  if (!answer.has_content()) {
    out = put(out, {shared.bytes.data(), shared.general_size});
  } else {
    out = put(put(out, shared.bytes), "Content-Length: ");
    out = put(put_number(out, answer.content_length()), "\r\n");
  }
  for (const auto& extra : answer.extras) {
    out = put(put(put(put(out, extra.name), ": "), extra.value()), "\r\n");
  }
  if (after == persistence::close) out = put(out, "Connection: close\r\n");
  if (after == persistence::keep_alive) out = put(out, "Connection: keep-alive\r\n");
  return put(out, "\r\n");
}

void add_server_timing(http::response& answer, std::chrono::nanoseconds elapsed) {
  const auto millis = [](std::chrono::nanoseconds span) {
    return std::chrono::duration<double, std::milli>{std::max(span, {})}.count();
  };
  answer.add_extra("Server-Timing", "pool;dur={:.3f}, disk;dur={:.3f}, loop;dur={:.3f}",
                   millis(answer.time.pool_wait), millis(answer.time.disk),
                   millis(elapsed - answer.time.total()));
}

}  // namespace loopserve::transport
