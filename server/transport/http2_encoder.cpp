#include "server/transport/http2_encoder.hpp"

#include <nghttp2/nghttp2.h>

#include <new>

#include <fmt/format.h>

#include "server/http/text.hpp"

namespace loopserve::transport::http2 {
namespace {

// RFC 7541: a table size of zero, entry 8 of the static table, and the name of its entry 28.
constexpr char empty_table_code = '\x20';
constexpr char status_200_code = '\x88';
constexpr std::string_view content_length_code = "\x0f\x0d";

nghttp2_hd_deflater* make_tableless_deflater() {
  nghttp2_hd_deflater* made = nullptr;
  if (nghttp2_hd_deflate_new(&made, 0) != 0) throw std::bad_alloc{};
  return made;
}

std::string_view digits_of(const fmt::format_int& number) { return {number.data(), number.size()}; }

}  // namespace

response_encoder::response_encoder()
    : deflater_{make_tableless_deflater(), nghttp2_hd_deflate_del} {
  // Its first output announces the table's size, which must not end up in the middle of a block.
  append_field(block_, ":status", "200");
  set_date(http::current_date());
}

void response_encoder::set_date(http::date now) {
  if (now == date_) return;
  date_ = now;
  http::format_date(now, block_);
  date_field_.clear();
  append_field(date_field_, "date", block_);
}

void response_encoder::append_field(std::string& out, std::string_view name,
                                    std::string_view value) {
  lower_name_.assign(name);
  for (char& letter : lower_name_) letter = http::to_lower(letter);
  value = http::trim(value);
  if (value.empty()) value = "";  // never a null pointer
  const nghttp2_nv field{.name = reinterpret_cast<std::uint8_t*>(lower_name_.data()),
                         .value = reinterpret_cast<std::uint8_t*>(const_cast<char*>(value.data())),
                         .namelen = lower_name_.size(),
                         .valuelen = value.size()};
  const std::size_t start = out.size();
  out.resize(start + nghttp2_hd_deflate_bound(deflater_.get(), &field, 1));
  const ssize_t size = nghttp2_hd_deflate_hd(
      deflater_.get(), reinterpret_cast<std::uint8_t*>(&out[start]), out.size() - start, &field, 1);
  if (size < 0) throw std::bad_alloc{};  // with room enough, the only way for it to fail
  out.resize(start + static_cast<std::size_t>(size));
}

void response_encoder::encode_shared(const http::header_list& headers) {
  block_.clear();
  for (const http::header& each : headers.general) append_field(block_, each.name, each.value);
  headers.http2.general_size = block_.size();
  for (const http::header& each : headers.content) append_field(block_, each.name, each.value);
  headers.http2.bytes = block_;
}

std::string_view response_encoder::encode(const http::response& answer, bool announce_table) {
  const auto& shared = answer.headers->http2;
  if (shared.bytes.empty()) encode_shared(*answer.headers);

  block_.clear();
  if (announce_table) block_ += empty_table_code;
  if (answer.status == 200) {
    block_ += status_200_code;
  } else {
    append_field(block_, ":status", digits_of(fmt::format_int{answer.status}));
  }
  block_ += date_field_;
  if (answer.has_content()) {
    const fmt::format_int length{answer.content_length()};
    block_.append(shared.bytes).append(content_length_code);
    block_ += static_cast<char>(length.size());
    block_ += digits_of(length);
  } else {
    block_.append(shared.bytes, 0, shared.general_size);
  }
  for (const auto& extra : answer.extras) append_field(block_, extra.name, extra.value());
  return block_;
}

}  // namespace loopserve::transport::http2
