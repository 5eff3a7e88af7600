// HTTP/1.1 load on loopback, for what wrk cannot do: a fixed rate, each request exactly once, and
// runs that leave out the making of connections.
//
//   bench_load PORT [REQUESTS_FILE CONNECTIONS PACE]...
//
// Each triple is a lane, which sends its file's requests (a NUL ends each) in order and over again.
// PACE is `busy` (each connection asks again at once), `once` (the same, until the file's end), or
// a number of requests a second. At a rate, a request that finds no free connection waits for one,
// and its latency counts from when it was due.
//
// Prints `ready` when connected. Each line of input is then a number of seconds to run for, and is
// answered with a line of JSON for each lane, once the replies under way have come.
//
// It never sleeps during a run, so that its own wake-ups are not in the latencies. `paused` is
// how long it was kept off its core all the same.

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <ctime>
#include <deque>
#include <iostream>
#include <map>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "posix.hpp"

namespace {

using bench::checked;

constexpr double patience_seconds = 30;
// One lane's download delays another's reply by no more than the time to discard this much.
constexpr std::size_t largest_read = 256UL * 1024;

double now() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// By nearest rank, and 0 if there are no values.
double percentile(std::deque<double>& values, double fraction) {
  if (values.empty()) return 0;
  const auto rank = std::lround(std::ceil(fraction * static_cast<double>(values.size())));
  const auto at = values.begin() + (rank - 1);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// What one lane saw in one run. The latencies are those of replies with a status below 400.
struct tally {
  std::size_t sent = 0;
  std::size_t broken = 0;
  std::size_t body_bytes = 0;
  std::map<int, std::size_t> statuses;
  // Growing a vector would be a pause.
  std::deque<double> since_due;
  std::deque<double> since_sent;

  void print(double seconds, double paused, std::size_t unsent) {
    std::cout << R"({"seconds":)" << seconds << R"(,"paused":)" << paused << R"(,"unsent":)"
              << unsent << R"(,"broken":)" << broken << R"(,"body_bytes":)" << body_bytes
              << R"(,"p50":)" << percentile(since_due, 0.5) << R"(,"p99":)"
              << percentile(since_due, 0.99) << R"(,"p99_since_sent":)"
              << percentile(since_sent, 0.99) << R"(,"statuses":{)";
    const char* separator = "";
    for (const auto& [status, count] : statuses) {
      std::cout << separator << '"' << status << "\":" << count;
      separator = ",";
    }
    std::cout << "}}\n";
  }
};

struct connection;

struct lane {
  std::vector<std::string> requests;
  bool once = false;
  double rate = 0;
  std::size_t position = 0;
  std::deque<connection*> free;
  tally seen;

  [[nodiscard]] bool exhausted() const { return once && seen.sent == requests.size(); }
};

struct reply {
  std::string head;
  int status = 0;  // 0 until the head is complete
  std::size_t length = 0;
  std::size_t received = 0;
  bool closes = false;

  void add_to_head(std::string_view bytes) {
    const auto end_in_bytes = head.empty() ? bytes.find("\r\n\r\n") : std::string_view::npos;
    const auto total = head.size() + bytes.size();
    head += end_in_bytes == std::string_view::npos ? bytes : bytes.substr(0, end_in_bytes + 4);
    const auto end = head.find("\r\n\r\n");
    if (end == std::string::npos) return;

    received = total - (end + 4);
    head.resize(end);
    for (char& each : head) each = static_cast<char>(std::tolower(each));
    status = std::stoi(head.substr(head.find(' '), 4));
    closes = head.find("\nconnection: close") != std::string::npos;
    if (status == 304) return;
    constexpr std::string_view name = "\ncontent-length:";
    const auto field = head.find(name);
    if (field == std::string::npos) throw std::runtime_error{"a reply has no length: " + head};
    length = std::stoul(head.substr(field + name.size(), 15));
  }
};

enum class state : std::uint8_t { connecting, free, asking };

struct connection {
  lane* owner = nullptr;
  int socket = -1;
  state doing = state::connecting;
  double due = 0;
  double sent = 0;
  reply incoming;
};

class load {
 public:
  explicit load(const sockaddr_in& server) : server_{server} {}

  void add_lane(const char* file, std::size_t connections, const std::string& pace) {
    lane& added = lanes_.emplace_back();
    std::istringstream text{bench::read_file(file)};
    for (std::string each; std::getline(text, each, '\0');) added.requests.push_back(each);
    if (added.requests.empty()) throw std::runtime_error{"a lane has no requests"};
    added.once = pace == "once";
    if (!added.once && pace != "busy") added.rate = std::stod(pace);

    const double deadline = now() + patience_seconds;
    while (added.free.size() < connections) {
      if (now() > deadline) throw std::runtime_error{"the server did not take the connections"};
      if (connecting_ == 0) open(connections_.emplace_back(connection{.owner = &added}));
      poll();
    }
  }

  void run(double seconds) {
    start_ = now();
    const double cpu_at_start = cpu_seconds();
    while (now() < start_ + seconds && !std::ranges::all_of(lanes_, &lane::exhausted)) {
      for (lane& each : lanes_) send_due(each);
      poll();
    }
    const double deadline = now() + patience_seconds;
    while (asking_ > 0) {
      if (now() > deadline) throw std::runtime_error{"some requests were never answered"};
      poll();
    }
    const double used = cpu_seconds() - cpu_at_start;
    const double took = now() - start_;
    for (lane& each : lanes_) {
      const auto offered = static_cast<std::size_t>(each.rate * seconds);
      each.seen.print(took, took - used, offered - std::min(offered, each.seen.sent));
      each.seen = {};
    }
  }

 private:
  void watch(connection& link, int operation, std::uint32_t events) const {
    epoll_event event{.events = events, .data = {.ptr = &link}};
    checked(::epoll_ctl(epoll_, operation, link.socket, &event), "epoll_ctl");
  }

  void open(connection& link) {
    link.socket = checked(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    const int result =
        ::connect(link.socket, reinterpret_cast<const sockaddr*>(&server_), sizeof server_);
    if (errno != EINPROGRESS) checked(result, "connect");
    link.doing = state::connecting;
    ++connecting_;
    watch(link, EPOLL_CTL_ADD, EPOLLOUT);
  }

  void reopen(connection& link) {
    ::close(link.socket);
    open(link);
  }

  static void release(connection& link) {
    link.doing = state::free;
    link.owner->free.push_back(&link);
  }

  /// A few at a time, so that replies are not left waiting to be timed.
  void send_due(lane& from) {
    for (int batch = 0; batch < 16 && !from.free.empty() && !from.exhausted(); ++batch) {
      const double time = now();
      const double due =
          from.rate > 0 ? start_ + static_cast<double>(from.seen.sent) / from.rate : time;
      if (due > time) return;

      connection& link = *from.free.front();
      from.free.pop_front();
      link.doing = state::asking;
      link.due = due;
      link.sent = time;
      link.incoming = {};
      ++asking_;
      ++from.seen.sent;
      const std::string& request = from.requests[from.position++ % from.requests.size()];
      if (::send(link.socket, request.data(), request.size(), MSG_NOSIGNAL) !=
          std::ssize(request)) {
        lose(link);
      }
    }
  }

  void poll() {
    std::array<epoll_event, 64> events{};
    const int ready = checked(::epoll_wait(epoll_, events.data(), events.size(), 0), "epoll_wait");
    for (const auto& event : std::span{events}.first(static_cast<std::size_t>(ready))) {
      connection& link = *static_cast<connection*>(event.data.ptr);
      if (link.doing == state::asking) {
        receive(link);
      } else if (link.doing == state::free) {
        std::erase(link.owner->free, &link);
        reopen(link);
      } else if ((event.events & EPOLLERR) != 0) {
        throw std::runtime_error{"the server refused a connection"};
      } else {
        --connecting_;
        watch(link, EPOLL_CTL_MOD, EPOLLIN);
        release(link);
      }
    }
  }

  void receive(connection& link) {
    reply& incoming = link.incoming;
    const bool in_body = incoming.status != 0;
    // With MSG_TRUNC, TCP discards the bytes instead of copying them.
    const auto count =
        ::recv(link.socket, input_.data(), in_body ? input_.size() : 2048, in_body ? MSG_TRUNC : 0);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) {
      lose(link);
      return;
    }
    if (in_body) {
      incoming.received += static_cast<std::size_t>(count);
    } else {
      incoming.add_to_head({input_.data(), static_cast<std::size_t>(count)});
    }
    if (incoming.received > incoming.length) throw std::runtime_error{"a body is too long"};
    if (incoming.status != 0 && incoming.received == incoming.length) finish(link);
  }

  void finish(connection& link) {
    --asking_;
    tally& seen = link.owner->seen;
    ++seen.statuses[link.incoming.status];
    if (link.incoming.status < 400) {
      const double time = now();
      seen.body_bytes += link.incoming.length;
      seen.since_due.push_back(time - link.due);
      seen.since_sent.push_back(time - link.sent);
    }
    if (link.incoming.closes) {
      reopen(link);
    } else {
      release(link);
    }
  }

  void lose(connection& link) {
    --asking_;
    ++link.owner->seen.broken;
    reopen(link);
  }

  sockaddr_in server_;
  int epoll_ = checked(::epoll_create1(0), "epoll_create1");
  std::deque<lane> lanes_;
  std::deque<connection> connections_;
  std::size_t connecting_ = 0;
  std::size_t asking_ = 0;
  double start_ = 0;
  std::vector<char> input_ = std::vector<char>(largest_read);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5 || argc % 3 != 2) {
    std::cerr << "usage: bench_load PORT [REQUESTS_FILE CONNECTIONS busy|once|RATE]...\n";
    return 2;
  }
  load client{bench::loopback(argv[1])};
  for (int at = 2; at < argc; at += 3) {
    client.add_lane(argv[at], std::stoul(argv[at + 1]), argv[at + 2]);
  }
  std::cout << "ready\n";
  // Reading flushes the output.
  for (double seconds = 0; std::cin >> seconds;) client.run(seconds);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
