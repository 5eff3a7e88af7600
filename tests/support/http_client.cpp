#include "tests/support/http_client.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "tests/support/text.hpp"

namespace loopserve::testing {
namespace {

int parse_status(const std::string& line) {
  if (!line.starts_with("HTTP/1.1 ") && !line.starts_with("HTTP/1.0 ")) {
    throw std::runtime_error("not a status line: " + line.substr(0, 80));
  }
  return std::stoi(line.substr(line.find(' ')));
}

void add_header(response& reply, const std::string& line) {
  const auto colon = line.find(':');
  if (colon == std::string::npos) throw std::runtime_error("not a header: " + line);

  std::string name = line.substr(0, colon);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  std::string& value = reply.headers[name];
  if (!value.empty()) value += ", ";
  value += line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
}

}  // namespace

response http_client::fetch(const request& wanted) {
  send(wanted);
  return receive();
}

response http_client::get(const std::string& target, const header_list& headers) {
  return fetch({.target = target, .headers = headers});
}

void http_client::send(const request& wanted) {
  std::string head = wanted.method + ' ' + wanted.target + " HTTP/1.1\r\nHost: localhost\r\n";
  for (const auto& [name, value] : wanted.headers) {
    head.append(name).append(": ").append(value).append("\r\n");
  }
  sent_head_request_ = wanted.method == "HEAD";
  if (!wire_.send(head + "\r\n")) throw std::runtime_error("the server closed the connection");
}

response http_client::receive() {
  response reply = receive_head();
  receive_rest(reply);
  return reply;
}

response http_client::receive_head() {
  response reply{.status = parse_status(expect_line())};
  for (std::string line = expect_line(); !line.empty(); line = expect_line()) {
    add_header(reply, line);
  }
  const bool has_body = !sent_head_request_ && reply.status != 204 && reply.status != 304;
  if (has_body && !reply.has("content-length")) throw std::runtime_error("no Content-Length");
  unread_ = has_body ? std::stoull(reply.header("content-length")) : 0;
  return reply;
}

std::string_view http_client::receive_piece() {
  if (unread_ == 0) return {};
  const std::string_view piece = wire_.read_some(unread_);
  unread_ -= piece.size();
  return piece;
}

void http_client::receive_rest(response& reply) {
  for (auto piece = receive_piece(); !piece.empty(); piece = receive_piece()) reply.body += piece;
  reply.complete = body_complete();
}

std::string http_client::expect_line() {
  std::optional<std::string> line = wire_.read_line();
  if (!line) throw std::runtime_error("the connection ended before a whole response head");
  return std::move(*line);
}

std::string percent_encode(std::string_view path) {
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string encoded;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || contains("-._~/", {&letter, 1})) {
      encoded += letter;
    } else {
      encoded += {'%', hex[byte / hex.size()], hex[byte % hex.size()]};
    }
  }
  return encoded;
}

}  // namespace loopserve::testing
