#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "tests/support/tcp_stream.hpp"

namespace loopserve::testing {

/// Keeps requests for /page waiting, so that the loop never sleeps, at almost no cost to this side.
inline void flood(const std::stop_token& stop, std::uint16_t port, int connections) {
  constexpr std::size_t depth = 100;
  const std::string one = "HEAD /page HTTP/1.1\r\nHost: localhost\r\n\r\n";
  std::string batch;
  for (std::size_t i = 0; i < depth; ++i) batch += one;

  tcp_stream sample(port);
  sample.send(one);
  std::size_t reply_size = 2;
  for (auto line = sample.read_line(); !line->empty(); line = sample.read_line()) {
    reply_size += line->size() + 2;
  }

  std::vector<tcp_stream> clients;
  const std::string head_start = batch + batch + batch;
  for (int i = 0; i < connections; ++i) clients.emplace_back(port).send(head_start);
  while (!stop.stop_requested()) {
    for (tcp_stream& client : clients) {
      for (std::size_t left = reply_size * depth; left != 0;) {
        const std::size_t got = client.read_some(left).size();
        if (got == 0) return;
        left -= got;
      }
      client.send(batch);
    }
  }
}

}  // namespace loopserve::testing
