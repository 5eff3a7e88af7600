#include "server/transport/readiness.hpp"

// The one file that uses Asio's reactor directly, as Asio's own socket services do.

#include <system_error>

#include <boost/asio/io_context.hpp>
// These two do not compile unless io_context.hpp comes first.
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/reactor_op.hpp>

namespace loopserve::transport {

class readiness::state {
 public:
  using reactor = boost::asio::detail::reactor;

  state(loop& owner, int fd, readiness_listener& listener)
      : reactor_{&boost::asio::use_service<reactor>(owner.context())},
        listener_{&listener},
        fd_{fd} {
    reactor_->init_task();
    if (const int error = reactor_->register_descriptor(fd, registration_); error != 0) {
      reactor_->cleanup_descriptor_data(registration_);
      throw std::system_error{error, std::generic_category(), "epoll_ctl"};
    }
  }

  // Asio "speculates" only if an edge has come since an operation last reported exhaustion, which
  // makes a speculative operation that does nothing an exact wait for the next edge.
  void await_input() { start(input_, reactor::read_op, true); }
  void await_output() { start(output_, reactor::write_op, false); }
  void outlived() { closing_ = false; }

  bool saw_more_than_data() const {
    // Asio keeps epoll's flags in a protected member of the registration's only base.
    struct opened : boost::asio::detail::operation {
      using scheduler_operation::task_result_;
    };
    const auto* base = reinterpret_cast<const boost::asio::detail::operation*>(registration_);
    return (base->*&opened::task_result_ & (EPOLLRDHUP | EPOLLERR | EPOLLPRI)) != 0;
  }

  void release() {
    listener_ = nullptr;
    reactor_->deregister_descriptor(fd_, registration_, closing_);
    reactor_->cleanup_descriptor_data(registration_);
    free_if_unused();
  }

 private:
  struct wait final : boost::asio::detail::reactor_op {
    explicit wait(state& parent) : reactor_op{{}, &report_edge, &deliver}, owner{&parent} {}

    static status report_edge(reactor_op* /*self*/) { return done_and_exhausted; }

    // With no scheduler, the context is being destroyed.
    static void deliver(void* scheduler, boost::asio::detail::operation* self,
                        const boost::system::error_code& /*error*/, std::size_t /*bytes*/) {
      auto* ended = static_cast<wait*>(self);
      ended->owner->finish(*ended, scheduler != nullptr);
    }

    state* owner;
    bool outstanding = false;
  };

  void start(wait& which, int type, bool speculative) {
    if (std::exchange(which.outstanding, true)) return;
    reactor_->start_op(type, fd_, registration_, &which, false, speculative);
  }

  void finish(wait& which, bool running) {
    which.outstanding = false;
    if (listener_ == nullptr) {
      free_if_unused();
    } else if (running && &which == &input_) {
      listener_->on_readable();
    } else if (running) {
      listener_->on_writable();
    }
  }

  void free_if_unused() {
    if (!input_.outstanding && !output_.outstanding) delete this;
  }

  reactor* reactor_;
  reactor::per_descriptor_data registration_{};
  readiness_listener* listener_;
  int fd_;
  bool closing_ = true;
  wait input_{*this};
  wait output_{*this};
};

readiness::readiness(loop& owner, int fd, readiness_listener& listener)
    : state_{new state{owner, fd, listener}} {}

readiness::~readiness() { state_->release(); }

void readiness::await_input() { state_->await_input(); }

void readiness::await_output() { state_->await_output(); }

void readiness::outlived() { state_->outlived(); }

bool readiness::saw_more_than_data() const { return state_->saw_more_than_data(); }

}  // namespace loopserve::transport

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
extern "C" int __real_epoll_ctl(int epoll, int operation, int fd, epoll_event* wanted);

// Asio does not ask whether a peer has ended its output, and has no way to be told to. The flag
// only ever comes with EPOLLIN, so Asio's own descriptors do not notice it.
extern "C" [[gnu::used]] int __wrap_epoll_ctl(int epoll, int operation, int fd,
                                              epoll_event* wanted) {
  if (wanted == nullptr) return __real_epoll_ctl(epoll, operation, fd, wanted);
  epoll_event widened = *wanted;
  if ((widened.events & EPOLLIN) != 0) widened.events |= EPOLLRDHUP;
  return __real_epoll_ctl(epoll, operation, fd, &widened);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
