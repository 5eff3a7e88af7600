#include "tests/fuzz/http2/client.hpp"

#include <nghttp2/nghttp2.h>

#include <array>

namespace loopserve::fuzz {
namespace {

constexpr std::string_view client_preface = NGHTTP2_CLIENT_MAGIC;
constexpr std::uint64_t low_31_bits = 0x7fff'ffff;

void append_number(std::string& out, std::size_t value, unsigned size) {
  while (size-- != 0) out += static_cast<char>(value >> (8 * size));
}

std::string stretched(std::string_view payload) {
  std::string longer{payload};
  for (int count = 0; count < 300; ++count) longer += payload.substr(payload.size() / 2);
  return longer;
}

}  // namespace

bool take_frame(input& bytes, wire_frame& next) {
  input rest = bytes;
  if (rest.rest().size() < 9) return false;
  const std::size_t size = rest.number(3);
  next = {rest.byte(), rest.byte(), static_cast<std::uint32_t>(rest.number(4) & low_31_bits),
          rest.take(size)};
  if (next.payload.size() < size) return false;
  bytes = rest;
  return true;
}

std::string client_bytes(input records) {
  constexpr std::size_t longest = 90'000;
  constexpr std::array counts{1U, 3U, 110U, 1200U};
  // A first record of raw bytes takes the place of the preface's end.
  const bool starts_raw = (input{records}.byte() & 0x80U) != 0;
  std::string bytes{client_preface.substr(0, starts_raw ? 16 : client_preface.size())};
  while (!records.empty() && bytes.size() < longest) {
    const unsigned kind = records.byte();
    if ((kind & 0x80U) != 0) {
      bytes += records.take(kind & 0x7fU);
      continue;
    }
    const unsigned type = kind & 0x0fU;
    const unsigned flags = records.byte();
    unsigned stream = records.byte();
    std::string payload{records.take(records.byte())};
    if ((kind & 0x40U) != 0) payload = stretched(payload);
    for (unsigned count = counts[kind >> 4U & 3U]; count != 0 && bytes.size() < longest; --count) {
      append_number(bytes, payload.size(), 3);
      append_number(bytes, type << 8U | flags, 2);
      append_number(bytes, stream, 4);
      bytes += payload;
      if (type == NGHTTP2_HEADERS || type == NGHTTP2_RST_STREAM) stream += 2;
    }
  }
  return bytes;
}

allowance::allowance(std::string_view sent) {
  input bytes{sent};
  bytes.take(client_preface.size());
  for (wire_frame next; take_frame(bytes, next);) {
    input payload{next.payload};
    if (next.type == NGHTTP2_HEADERS) opened.insert(next.stream);
    if (next.type == NGHTTP2_RST_STREAM) races = true;
    if (next.type == NGHTTP2_WINDOW_UPDATE) {
      (next.stream == 0 ? connection : added[next.stream]) += payload.number(4) & low_31_bits;
    }
    while (next.type == NGHTTP2_SETTINGS && !payload.empty()) {
      const bool is_window = payload.number(2) == NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE;
      const std::uint64_t value = payload.number(4);
      if (!is_window) continue;
      initial = opened.empty() ? value : std::max(initial, value);
      races |= !opened.empty();
    }
  }
}

std::uint64_t allowance::of_stream(std::uint32_t id) const {
  const auto found = added.find(id);
  return initial + (found == added.end() ? 0 : found->second);
}

}  // namespace loopserve::fuzz
