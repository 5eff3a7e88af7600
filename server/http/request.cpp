#include "server/http/request.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include <fmt/compile.h>

namespace loopserve::http {
namespace {

constexpr std::array<std::uint8_t, 12> mapped_v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_v4(const peer_address& address) {
  return std::equal(mapped_v4_prefix.begin(), mapped_v4_prefix.end(), address.bytes.begin());
}

}  // namespace

bool peer_address::is_loopback() const {
  constexpr peer_address v6_loopback{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
  return is_v4(*this) ? bytes[mapped_v4_prefix.size()] == 127 : *this == v6_loopback;
}

std::string peer_address::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (is_v4(*this)) {
    // The access log asks for each request, and inet_ntop goes through sprintf.
    return {text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}.{}.{}.{}"), bytes[12],
                                        bytes[13], bytes[14], bytes[15])};
  }
  return ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

void stored_request::assign(const request& original) {
  constexpr std::size_t usual_limit = 2048;
  request_ = original;
  text_.clear();
  if (text_.capacity() > usual_limit) text_.shrink_to_fit();
  std::size_t size = original.method_text.size() + original.target.size();
  for (const std::string_view value : original.fields) size += value.size();
  text_.reserve(size);  // so that appending moves nothing

  const auto keep = [this](std::string_view& view) {
    if (view.empty()) return;
    const std::size_t start = text_.size();
    view = std::string_view{text_.append(view)}.substr(start);
  };
  keep(request_.method_text);
  keep(request_.target);
  std::ranges::for_each(request_.fields, keep);
}

}  // namespace loopserve::http
