#include "poller.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
extern "C" int __real_epoll_wait(int epoll, epoll_event* events, int capacity, int timeout_ms);

namespace loopserve::detail {

namespace asio = boost::asio;

namespace {

thread_local poller* active_poller = nullptr;

class activation {
 public:
  explicit activation(poller* entered) : outer_{std::exchange(active_poller, entered)} {}
  activation(const activation&) = delete;
  activation& operator=(const activation&) = delete;
  ~activation() { active_poller = outer_; }

 private:
  poller* outer_;
};

// run_one_until() waits again and again until its clock passes the deadline. On this clock, which
// passes it at the second reading, it waits exactly once, and never reads the real time.
struct single_wait_clock {
  using duration = std::chrono::milliseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<single_wait_clock>;
  [[maybe_unused]] static constexpr bool is_steady = false;

  // The longest wait that Asio asks for.
  static constexpr int length_ms = 1000;
  static inline thread_local bool expired = false;

  static time_point start() {
    expired = false;
    return time_point{duration{length_ms}};
  }
  static time_point now() {
    return time_point{duration{std::exchange(expired, true) ? length_ms : 0}};
  }
};

// What a context remembers of the loops that have driven it.
class attachment final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit attachment(asio::execution_context& owner) : service{owner} {}

  bool taken = false;
  std::vector<std::shared_ptr<void>> kept;

 private:
  void shutdown() override {}
};

attachment& attachment_of(asio::execution_context& context) {
  return asio::use_service<attachment>(context);
}

// Asio keeps its work count private. Probing it, by giving up a unit to see whether the context
// stops, would need a restart() that can undo another thread's stop(). So the count is read
// directly, through an explicit instantiation, which may name a private member.
using scheduler = asio::detail::scheduler;
long work_count(const scheduler& of);

template <auto Count>
struct work_count_access {
  friend long work_count(const scheduler& of) { return of.*Count; }
};
template struct work_count_access<&scheduler::outstanding_work_>;

}  // namespace

poller::poller(asio::io_context& context, listener& events, waker& alarm,
               std::shared_ptr<void> kept)
    : context_{&context}, listener_{&events}, waker_{&alarm} {
  attachment& attached = attachment_of(context);
  if (attached.taken) throw std::logic_error{"loopserve: this io_context already has a loop"};
  // Asio sets up epoll for its first I/O object; without one it would wait on a condition variable.
  const asio::steady_timer first_io_object{context};
  attached.kept.push_back(std::move(kept));
  attached.taken = true;
  // Asio stops itself when its work runs out. With this one unit, a stop is always the program's.
  context.get_executor().on_work_started();
}

poller::~poller() {
  if (epoll_ >= 0) ::epoll_ctl(epoll_, EPOLL_CTL_DEL, waker_->descriptor(), nullptr);
  attachment_of(*context_).taken = false;
  const bool was_stopped = context_->stopped();
  context_->get_executor().on_work_finished();
  if (!was_stopped) context_->restart();
}

void poller::start_turn(int timeout_ms, bool skip_wait) {
  timeout_ms_ = timeout_ms;
  waited_ = skip_wait;
}

bool poller::run_one() {
  const activation scope{this};
  last_seen_ = -1;
  drained_ = false;
  // Only a waiting call makes Asio interrupt epoll_wait when another thread posts.
  const bool sleeps = timeout_ms_ > 0 && !waited_;
  if ((sleeps ? context_->run_one_until(single_wait_clock::start()) : context_->poll_one()) != 0) {
    timeout_ms_ = 0;
    return true;
  }
  found_nothing_ready();
  return false;
}

void poller::found_nothing_ready() {
  if (last_seen_ < 0) {
    stopped_ = context_->stopped();
    if (stopped_) return;
    throw std::logic_error{
        "loopserve: Asio did not call epoll_wait through the loop. Only the loop may run its "
        "io_context, Asio must use epoll, and its code must be linked with -Wl,--wrap=epoll_wait"};
  }
  drained_ = true;
  if (last_seen_ == epoll_) return;

  // No handler ran, so the call that came through was Asio's own, and not some handler's.
  epoll_ = last_seen_;
  waker_->watched_by(epoll_);
  epoll_event wake{.events = EPOLLIN | EPOLLET, .data = {.ptr = this}};
  if (::epoll_ctl(epoll_, EPOLL_CTL_ADD, waker_->descriptor(), &wake) != 0) {
    throw std::system_error{errno, std::generic_category(), "epoll_ctl"};
  }
}

int poller::intercept(int epoll, epoll_event* events, int capacity, int asio_timeout_ms) {
  last_seen_ = epoll;
  if (epoll != epoll_) return __real_epoll_wait(epoll, events, capacity, asio_timeout_ms);
  if (waited_) {
    // Asio looks again after each batch of handlers. What has arrived since can wait a turn.
    if (asio_timeout_ms == 0) return 0;
    return remove_wake_event(events, __real_epoll_wait(epoll, events, capacity, asio_timeout_ms));
  }

  waited_ = true;
  const int timeout_ms = asio_timeout_ms >= 0 && asio_timeout_ms < single_wait_clock::length_ms
                             ? std::min(asio_timeout_ms, timeout_ms_)
                             : timeout_ms_;
  const int ready =
      remove_wake_event(events, __real_epoll_wait(epoll, events, capacity, timeout_ms));
  listener_->on_events(static_cast<std::size_t>(ready), ready > 0 || asio_timeout_ms == 0);
  return ready;
}

int poller::remove_wake_event(epoll_event* events, int count) {
  const auto is_wake = [this](const epoll_event& event) { return event.data.ptr == this; };
  return static_cast<int>(std::remove_if(events, events + std::max(count, 0), is_wake) - events);
}

bool poller::take_stopped() { return std::exchange(stopped_, false); }

bool poller::has_work() {
  // One unit is our own.
  return !context_->stopped() && work_count(asio::use_service<scheduler>(*context_)) > 1;
}

void poller::post(callback function) { asio::post(*context_, std::move(function)); }

}  // namespace loopserve::detail

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
extern "C" [[gnu::used]] int __wrap_epoll_wait(int epoll, epoll_event* events, int capacity,
                                               int timeout_ms) {
  loopserve::detail::poller* poller = loopserve::detail::active_poller;
  return poller != nullptr ? poller->intercept(epoll, events, capacity, timeout_ms)
                           : __real_epoll_wait(epoll, events, capacity, timeout_ms);
}
