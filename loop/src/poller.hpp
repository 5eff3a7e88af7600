#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <loopserve/callback.hpp>

#include "waker.hpp"

struct epoll_event;

namespace boost::asio {
class io_context;
}

namespace loopserve::detail {

/// Runs an io_context one handler at a time, with one real epoll_wait per turn.
///
/// Asio has no hook around its wait, so the program is linked with --wrap=epoll_wait and the
/// wrapper comes here. That separates sleeping from running handlers, lets the loop supply its own
/// timeout, and lets it add its wake-up descriptor without Asio counting that as work.
class poller {
 public:
  class listener {
   public:
    /// The turn's epoll_wait returned. `handlers_follow` is false if Asio has nothing to do.
    virtual void on_events(std::size_t ready, bool handlers_follow) = 0;

   protected:
    ~listener() = default;
  };

  /// `kept` lives as long as the context, whose handlers may refer to it until they are destroyed.
  poller(boost::asio::io_context& context, listener& events, waker& alarm,
         std::shared_ptr<void> kept);
  poller(const poller&) = delete;
  poller& operator=(const poller&) = delete;
  ~poller();

  /// Whether Asio will look for events before it runs another handler. If not, do not sleep.
  bool drained() const { return drained_; }
  /// Allows one real wait, of at most this long; or none, so that only queued handlers run.
  void start_turn(int timeout_ms, bool skip_wait);
  /// Runs one handler, after the turn's wait if that is still to come. False if none was ready.
  bool run_one();

  /// Whether run_one() found the context stopped by the program. Reading it resets it.
  bool take_stopped();
  /// Whether Asio has outstanding work, and has not been stopped.
  bool has_work();
  void post(callback function);
  boost::asio::io_context& context() const { return *context_; }

  int intercept(int epoll, epoll_event* events, int capacity, int asio_timeout_ms);

 private:
  void found_nothing_ready();
  int remove_wake_event(epoll_event* events, int count);

  boost::asio::io_context* context_;
  listener* listener_;
  waker* waker_;
  int epoll_ = -1;      // Asio's, once known
  int last_seen_ = -1;  // in the current run_one()
  int timeout_ms_ = 0;
  bool waited_ = false;
  bool drained_ = false;
  bool stopped_ = false;
};

}  // namespace loopserve::detail
