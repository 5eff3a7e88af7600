#include "server/admin/client.hpp"

#include <optional>
#include <stdexcept>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

namespace loopserve::admin {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::uint64_t largest_answer = std::uint64_t{64} << 20U;

asio::ip::tcp::endpoint endpoint_to_ask(const question& asked) {
  const asio::ip::address address = asio::ip::make_address(asked.address);
  // The IPv6 wildcard takes IPv4 too, and a container may have no ::1.
  return {address.is_unspecified() ? asio::ip::address_v4::loopback() : address, asked.port};
}

std::string authority_of(const asio::ip::tcp::endpoint& where) {
  const std::string host = where.address().to_string();
  return fmt::format("{}:{}", where.address().is_v6() ? '[' + host + ']' : host, where.port());
}

[[noreturn]] void explain_failure(const std::string& where, const question& asked,
                                  const std::optional<error_code>& outcome) {
  if (!outcome) {
    throw std::runtime_error{
        fmt::format("no answer from {} within {} s; the daemon is stopped, frozen or out of "
                    "descriptors, so read its log",
                    where, asked.timeout.count())};
  }
  throw std::runtime_error{
      fmt::format("cannot ask {}: {}; is the daemon running, and is that its --admin-listen?",
                  where, outcome->message())};
}

}  // namespace

answer fetch(const question& asked) {
  if (asked.port == 0) {
    throw std::runtime_error{"--admin-listen has port 0; give the port that the daemon logged"};
  }
  const asio::ip::tcp::endpoint where = endpoint_to_ask(asked);
  const std::string head =
      fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n", asked.target,
                  authority_of(where),
                  asked.token.empty() ? "" : "Authorization: Bearer " + asked.token + "\r\n");

  boost::beast::flat_buffer buffer;
  boost::beast::http::response_parser<boost::beast::http::string_body> parser;
  parser.body_limit(largest_answer);
  std::optional<error_code> outcome;
  asio::io_context context{1};
  asio::ip::tcp::socket socket{context};
  socket.async_connect(where, [&](error_code error) {
    // So short a request fits in the socket's buffer.
    if (!error) asio::write(socket, asio::buffer(head), error);
    if (error) {
      outcome = error;
      return;
    }
    boost::beast::http::async_read(socket, buffer, parser,
                                   [&](error_code ended, std::size_t) { outcome = ended; });
  });
  context.run_for(asked.timeout);
  if (!outcome || outcome->failed()) explain_failure(authority_of(where), asked, outcome);

  auto reply = parser.release();
  return {reply.result_int(), std::move(reply.body()), std::string{reply[findings_header]}};
}

}  // namespace loopserve::admin
