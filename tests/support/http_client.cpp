#include "tests/support/http_client.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "tests/support/http2_client.hpp"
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

  reply.add_header(line.substr(0, colon),
                   line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size())));
}

}  // namespace

void response::add_header(std::string name, std::string_view value) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  std::string& list = headers[name];
  if (!list.empty()) list += ", ";
  list += value;
}

tcp_stream open_wire(std::uint16_t port, protocol spoken, int receive_buffer) {
  tcp_stream wire(port, receive_buffer);
  if (uses_tls(spoken)) wire.start_tls({.protocols = {spoken == protocol::h2 ? "h2" : "http/1.1"}});
  return wire;
}

http_client::http_client(std::uint16_t port, protocol spoken, int receive_buffer) {
  if (spoken == protocol::h2 || spoken == protocol::h2c) {
    http2_ = std::make_unique<http2_client>(open_wire(port, spoken, receive_buffer));
  } else {
    wire_ = open_wire(port, spoken, receive_buffer);
  }
}

http_client::http_client(tcp_stream wire) : wire_(std::move(wire)) {}
http_client::http_client(http_client&&) noexcept = default;
http_client& http_client::operator=(http_client&&) noexcept = default;
http_client::~http_client() = default;

tcp_stream& http_client::wire() { return http2_ ? http2_->wire() : *wire_; }

bool http_client::answered_within(std::chrono::milliseconds limit) {
  if (!http2_) return wire_->readable_within(limit);
  const auto answered = [this] { return http2_->at(stream_).has_head; };
  const bool open =
      http2_->read_until([&] { return answered() || !wire().readable_within(limit); });
  return answered() || !open;
}

bool http_client::body_complete() const {
  return http2_ ? http2_->at(stream_).reply.complete : unread_ == 0;
}

response http_client::fetch(const request& wanted) {
  send(wanted);
  return receive();
}

response http_client::get(const std::string& target, const header_list& headers) {
  return fetch({.target = target, .headers = headers});
}

void http_client::send(const request& wanted) {
  if (http2_) {
    http2_->forget(std::exchange(stream_, http2_->submit(wanted)));
    return http2_->flush();
  }
  std::string head = wanted.method + ' ' + wanted.target + " HTTP/1.1\r\nHost: localhost\r\n";
  for (const auto& [name, value] : wanted.headers) {
    head.append(name).append(": ").append(value).append("\r\n");
  }
  sent_head_request_ = wanted.method == "HEAD";
  if (!wire_->send(head + "\r\n")) throw std::runtime_error("the server closed the connection");
}

response http_client::receive() {
  response reply = receive_head();
  receive_rest(reply);
  return reply;
}

response http_client::receive_head() {
  if (http2_) {
    const http2_client::stream& own = http2_->at(stream_);
    http2_->read_until([&] { return own.has_head || own.closed; });
    if (!own.has_head) throw std::runtime_error("the stream ended before a response head");
    return {.status = own.reply.status, .headers = own.reply.headers};
  }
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
  if (http2_) {
    http2_client::stream& own = http2_->at(stream_);
    http2_->read_until([&] { return !own.reply.body.empty() || own.closed; });
    return piece_ = std::exchange(own.reply.body, {});
  }
  if (unread_ == 0) return {};
  const std::string_view piece = wire_->read_some(unread_);
  unread_ -= piece.size();
  return piece;
}

void http_client::receive_rest(response& reply) {
  for (auto piece = receive_piece(); !piece.empty(); piece = receive_piece()) reply.body += piece;
  reply.complete = body_complete();
}

std::string http_client::expect_line() {
  std::optional<std::string> line = wire_->read_line();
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
