#include "tests/fuzz/common/conversation.hpp"

#include <unistd.h>

#include <charconv>
#include <ctime>
#include <deque>
#include <functional>
#include <utility>

#include <boost/asio/io_context.hpp>

#include "server/transport/server.hpp"
#include "tests/unit/transport/fakes.hpp"

extern "C" std::time_t __wrap_time(std::time_t* /*also*/) { return 1'700'000'000; }

namespace loopserve::fuzz {
namespace {

constexpr std::size_t largest_body = 70'000;
constexpr std::size_t memory_bound = 16'000'000;
constexpr std::size_t most_output = 400'000;

/// Work that is waiting for storage.
class storage_queue {
 public:
  /// Done from the first release after it was made. Destroying it cancels it.
  class job {
   public:
    job(storage_queue& queue, waker& wake) : queue_{&queue}, wake_{&wake} {
      queue.jobs_.push_back(this);
    }
    job(const job&) = delete;
    job& operator=(const job&) = delete;
    ~job() { std::erase(queue_->jobs_, this); }

    bool done() const { return done_; }

   private:
    friend storage_queue;
    storage_queue* queue_;
    waker* wake_;
    bool done_ = false;
  };

  bool empty() const { return jobs_.empty(); }

  void release() {
    for (job* each : std::exchange(jobs_, {})) {
      each->done_ = true;
      each->wake_->wake();
    }
  }

 private:
  std::vector<job*> jobs_;
};

http::shared_bytes share_body(std::string_view part) {
  static const auto owner = std::make_shared<int>();
  return {owner, part};
}

class streamed_body final : public http::body_source {
 public:
  streamed_body(std::size_t size, bool fails, storage_queue& queue, waker& wake)
      : rest_{body_of_size(size)}, size_{size}, fails_{fails}, queue_{&queue}, wake_{&wake} {}

  std::uint64_t size() const override { return size_; }
  http::storage_time time() const override { return {}; }
  std::size_t memory() const override { return sizeof *this; }

  http::body_step pull(const http::direct_socket& /*socket*/, std::size_t room) override {
    require(!rest_.empty(), "a body is pulled only for bytes that it has");
    if (room == 0) return {.socket_full = true};
    if (!read_) read_.emplace(*queue_, *wake_);
    if (!read_->done()) return {};
    read_.reset();
    if (fails_ && rest_.size() <= size_ / 2 + 1) return {.failure = http::abort_reason::storage};
    const std::string_view piece = rest_.substr(0, std::min(room, size_ / 3 + 1));
    rest_.remove_prefix(piece.size());
    return {.bytes = share_body(piece)};
  }

 private:
  std::string_view rest_;
  std::size_t size_;
  bool fails_;
  storage_queue* queue_;
  waker* wake_;
  std::optional<storage_queue::job> read_;
};

std::size_t digest_of(const http::request& asked) {
  const std::hash<std::string_view> hash;
  std::size_t digest = hash(asked.method_text) * 31 + hash(asked.target);
  for (const std::string_view value : asked.fields) digest = digest * 31 + hash(value);
  return digest;
}

http::response respond(const http::request& asked, storage_queue& queue, waker& wake) {
  static const auto headers = std::make_shared<const http::header_list>(http::header_list{
      .general = {{"Cache-Control", "no-cache"}}, .content = {{"Content-Type", "text/plain"}}});
  std::size_t size = 0;
  if (!asked.target.empty()) std::from_chars(asked.target.begin() + 1, asked.target.end(), size);
  size %= largest_body;

  http::response answer;
  answer.headers = headers;
  answer.add_extra(digest_header, "{:x}", digest_of(asked));
  if (contains(asked.target, "same")) {
    answer.status = 304;
  } else if (const bool fails = contains(asked.target, "fail");
             size != 0 && (fails || contains(asked.target, "stream"))) {
    answer.stream = std::make_unique<streamed_body>(size, fails, queue, wake);
  } else {
    answer.bytes = share_body(body_of_size(size));
  }
  return answer;
}

class late_response final : public http::pending_response {
 public:
  late_response(const http::request& asked, storage_queue& queue, waker& wake)
      : digest_{digest_of(asked)}, queue_{&queue}, wake_{&wake}, job_{queue, wake} {}

  http::storage_time time() const override { return {}; }

  std::optional<http::response> poll(const http::request& asked) override {
    require(digest_of(asked) == digest_, "a pending response is polled with its own request");
    if (!job_.done()) return std::nullopt;
    return respond(asked, *queue_, *wake_);
  }

 private:
  std::size_t digest_;
  storage_queue* queue_;
  waker* wake_;
  storage_queue::job job_;
};

log::daemon_log& error_log() {
  static log::daemon_log shared{STDERR_FILENO, log::level::error};
  return shared;
}

class conversation final : private http::handler, private http::exchange_observer {
 public:
  conversation(std::string_view client_bytes, bool plain_http2)
      : unsent_{client_bytes},
        port_{events_,
              *this,
              error_log(),
              {.limits = {.connections = 2, .turned_away = 1, .memory = memory_bound},
               .observers = {this},
               .plain_http2 = plain_http2}} {
    client_.room = 0;
    port_.adopt(std::make_unique<transport::wire_stream>(client_), {});
  }

  void follow(input script) {
    while (!script.empty() && is_open()) {
      const auto letter = static_cast<char>(script.byte());
      const std::size_t amount = script.byte();
      if (!move_on(letter, amount) && disturb(letter, amount)) record_.disturbed = true;
      turn();
    }
    record_.closed_unread = !is_open() && client_.room == 0;
  }

  transcript finish() {
    send(unsent_.rest().size());
    settle();
    end_input();
    settle();
    require(!is_open() || record_.too_long,
            "a connection closes once its client has ended and taken everything");
    port_.abort_all();
    turn();
    require(storage_.empty(), "no work outlives its connection");
    require(!events_.run_turn(false), "nothing keeps the loop alive after the last connection");
    require(port_.figures().connections.value() == 0, "no connection is still counted");
    require(port_.figures().client_memory.value() == 0, "no memory is still counted");
    require(port_.figures().sent_bytes.value() == client_.output.size(), "each byte is counted");
    record_.output = std::move(client_.output);
    return std::move(record_);
  }

 private:
  http::reply handle(const http::request& asked, waker& wake) override {
    for (const std::string_view value : asked.fields) {
      require(!contains_any(value, {"\r\n\0", 3}), "no field holds CR, LF or NUL");
    }
    require(!contains_any(asked.target, {" \r\n\0", 4}), "no target holds a space, CR, LF or NUL");
    if (!contains(asked.target, "late")) return respond(asked, storage_, wake);
    return std::make_unique<late_response>(asked, storage_, wake);
  }

  void on_exchange(const http::request& asked, const http::outcome& result) override {
    require(result.total.count() >= 0, "no request takes less than no time");
    record_.exchanges.push_back({asked.method, result});
  }

  bool move_on(char letter, std::size_t amount) {
    // clang-format off
    switch (letter) {
      case 's': send(amount); break;
      case 'S': send(amount * 64); break;
      case 'w': client_.room += amount; break;
      case 'W': client_.room += amount * 64; break;
      case 'r': storage_.release(); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  bool disturb(char letter, std::size_t amount) {
    // clang-format off
    switch (letter) {
      case 't': time_.advance(std::chrono::milliseconds{amount * 10}); break;
      case 'T': time_.advance(std::chrono::seconds{amount}); break;
      case 'b': client_.backlog = amount * 64; break;
      case 'm': client_.memory = amount * memory_bound / 250; break;
      case 'n': client_.window = amount * 64 + transport::least_room; break;
      case 'c': add_neighbour(); break;
      case 'e': end_input(); break;
      case 'x': reset(); break;
      case 'd': if (!std::exchange(draining_, true)) port_.drain(); break;
      case 'a': port_.abort_all(); break;
      default: return false;
    }
    // clang-format on
    return true;
  }

  /// A silent one, which competes for the server's two places.
  void add_neighbour() {
    if (draining_) return;
    port_.adopt(std::make_unique<transport::wire_stream>(neighbours_.emplace_back()), {});
  }

  void send(std::size_t size) {
    if (client_.input_ended || client_.reset) return;
    client_.input += unsent_.take(size);
    client_.input_edge |= !client_.input.empty();
  }

  void end_input() {
    if (!std::exchange(client_.input_ended, true)) client_.input_edge = true;
  }

  void reset() {
    client_.reset = client_.input_edge = true;
    ++client_.room;  // a reset socket polls as writable
  }

  bool is_open() const { return client_.listener != nullptr; }

  void turn() {
    client_.signal();
    events_.run_turn(false);
  }

  /// Turns until nothing happens any more.
  void settle() {
    const auto progress = [this] {
      return client_.output.size() - client_.input.size() + record_.exchanges.size();
    };
    if (std::exchange(client_.backlog, 0) != 0) time_.advance(std::chrono::seconds{2});
    for (int quiet = 0; quiet < 3 && is_open() && !record_.too_long; ++quiet) {
      const std::size_t before = progress();
      if (!storage_.empty()) quiet = 0;
      client_.room = most_output;
      storage_.release();
      turn();
      if (progress() != before) quiet = 0;
      record_.too_long = client_.output.size() > most_output;
    }
  }

  input unsent_;
  transcript record_;
  bool draining_ = false;
  transport::wire client_;
  std::deque<transport::wire> neighbours_;
  storage_queue storage_;
  manual_time time_;
  boost::asio::io_context context_;
  loop events_{context_, {.time = &time_}};
  transport::server port_;
};

}  // namespace

std::string_view body_of_size(std::size_t size) {
  constexpr std::size_t period = 251;
  static const std::string pattern = [] {
    std::string bytes(largest_body + period, '\0');
    for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(at % period);
    return bytes;
  }();
  require(size < largest_body, "a body is no longer than the handler makes them");
  return std::string_view{pattern}.substr(size % period, size);
}

transcript converse(std::string_view client_bytes, input script, bool plain_http2) {
  const auto talk = std::make_unique<conversation>(client_bytes, plain_http2);
  talk->follow(script);
  return talk->finish();
}

}  // namespace loopserve::fuzz
