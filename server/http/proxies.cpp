#include "server/http/proxies.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "server/http/text.hpp"

namespace loopserve::http {

bool network::contains(const peer_address& address) const {
  const unsigned whole = prefix / 8;
  if (!std::equal(base.bytes.begin(), base.bytes.begin() + whole, address.bytes.begin())) {
    return false;
  }
  return prefix % 8 == 0 || (base.bytes[whole] ^ address.bytes[whole]) >> (8 - prefix % 8) == 0;
}

std::optional<peer_address> parse_address(std::string_view text) {
  if (text.starts_with('[')) {
    text = text.substr(1, text.find(']') - 1);
  } else if (std::ranges::count(text, ':') == 1) {
    text = text.substr(0, text.find(':'));
  }
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size()) return std::nullopt;
  text.copy(terminated.data(), text.size());

  peer_address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
  if (::inet_pton(AF_INET, terminated.data(), &address.bytes[12]) == 1 ||
      ::inet_pton(AF_INET6, terminated.data(), address.bytes.data()) == 1) {
    return address;
  }
  return std::nullopt;
}

peer_address client_of(const request& asked, const std::vector<network>& trusted) {
  peer_address client = asked.peer;
  const auto holds_client = [&client](const network& each) { return each.contains(client); };
  std::string_view hops = asked[field::forwarded_for];
  while (!hops.empty() && std::ranges::any_of(trusted, holds_client)) {
    const std::size_t start = hops.rfind(',') + 1;  // npos + 1 is 0
    const auto previous = parse_address(trim(hops.substr(start)));
    if (!previous) break;
    client = *previous;
    hops = hops.substr(0, start == 0 ? 0 : start - 1);
  }
  return client;
}

}  // namespace loopserve::http
