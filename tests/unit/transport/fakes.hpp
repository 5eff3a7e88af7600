#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "server/http/handler.hpp"
#include "server/transport/statistics.hpp"
#include "server/transport/stream.hpp"

namespace loopserve::transport {

/// Both ends of a connection, moved by hand. Like a socket, it signals only when asked to.
struct wire {
  std::string input;
  std::string output;
  std::size_t room = std::numeric_limits<std::size_t>::max();
  std::size_t window = std::numeric_limits<std::size_t>::max();  // the most that room() says
  std::size_t memory = 4096;
  std::size_t backlog = 0;
  duration input_age{};
  int writes = 0;
  bool input_ended = false;
  bool output_ended = false;
  bool reset = false;
  bool abandoned = false;
  bool input_edge = false;
  bool awaits_input = false;
  bool awaits_output = false;
  readiness_listener* listener = nullptr;  // null once closed

  void signal() {
    if (listener != nullptr && input_edge && awaits_input) {
      input_edge = awaits_input = false;
      listener->on_readable();
    }
    if (listener != nullptr && room != 0 && std::exchange(awaits_output, false)) {
      listener->on_writable();
    }
  }
};

class wire_stream final : public stream {
 public:
  explicit wire_stream(wire& ends) : wire_{&ends} {}
  ~wire_stream() override { wire_->listener = nullptr; }

  read_result read(std::span<char> into) override {
    if (wire_->reset && !wire_->input_ended) return {0, read_result::then::failed};
    const std::size_t size = wire_->input.copy(into.data(), into.size());
    wire_->input.erase(0, size);
    if (!wire_->input.empty()) return {size, read_result::then::more};
    return {size, wire_->input_ended ? read_result::then::ended : read_result::then::wait};
  }

  write_result write(std::span<const iovec> pieces, bool /*more_follows*/) override {
    ++wire_->writes;
    if (wire_->reset) return {.failed = true};
    const std::size_t before = wire_->room;
    for (const iovec& piece : pieces) {
      const std::size_t size = std::min(piece.iov_len, wire_->room);
      if (size != 0) wire_->output.append(static_cast<const char*>(piece.iov_base), size);
      wire_->room -= size;
    }
    return {before - wire_->room};
  }

  void set_listener(readiness_listener& listener) override { wire_->listener = &listener; }
  void await_input() override { wire_->awaits_input = true; }
  void await_output() override { wire_->awaits_output = true; }
  duration input_age() const override { return wire_->input_age; }
  std::size_t backlog() const override { return wire_->backlog; }
  std::size_t memory() const override { return wire_->memory; }
  std::size_t room() override { return std::min(wire_->room, wire_->window); }
  bool was_reset() const override { return wire_->reset; }
  void end_output() override { wire_->output_ended = true; }
  void abandon() override { wire_->abandoned = true; }
  const http::direct_socket& direct() const override { return none_; }

 private:
  wire* wire_;
  http::direct_socket none_;
};

using limit_counts = std::map<std::string_view, std::uint64_t>;

/// Those that are not zero, by their label.
inline limit_counts limits_reached(const statistics& figures) {
  limit_counts counts;
  for (std::size_t i = 0; i < http::limit_names.size(); ++i) {
    const std::uint64_t count = figures.limits_reached[i].value();
    if (count != 0) counts[http::limit_names[i]] = count;
  }
  return counts;
}

/// `/N` is N letters; `/N?late` is the same, once released.
class letters final : public http::handler {
 public:
  http::reply handle(const http::request& asked, waker& wake) override {
    if (!asked.target.ends_with("?late")) return answer(asked);
    waiting = &wake;
    return std::make_unique<late>(*this);
  }

  void release() {
    if (waiting != nullptr) std::exchange(waiting, nullptr)->wake();
  }

  waker* waiting = nullptr;

 private:
  struct late final : http::pending_response {
    explicit late(letters& parent) : owner{&parent} {}
    ~late() override { owner->waiting = nullptr; }
    std::optional<http::response> poll(const http::request& asked) override {
      if (owner->waiting != nullptr) return std::nullopt;
      return answer(asked);
    }
    http::storage_time time() const override { return {}; }
    letters* owner;
  };

  static http::response answer(const http::request& asked) {
    const std::size_t size = std::stoul(std::string{asked.target.substr(1)});
    return http::make_response(200, "text/plain",
                               std::string(size, static_cast<char>('a' + size % 26)));
  }
};

}  // namespace loopserve::transport
