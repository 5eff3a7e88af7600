#pragma once

// The loop's operations for Asio completion tokens: callbacks, use_awaitable, use_future and the
// rest. This is the only header of the library that includes Asio. Start the operations on the
// loop's thread.

#include <exception>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/associator.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <loopserve/loop.hpp>
#include <loopserve/offload.hpp>

namespace loopserve {

namespace detail {

/// Calls a handler on its associated executor. If that is the loop's own context it is called on
/// the spot, and so runs in the phase that completed it; on a strand it runs in the poll phase.
template <class Handler>
class completion {
 public:
  completion(loop& owner, Handler handler)
      : own_{owner.context().get_executor()},
        work_{boost::asio::get_associated_executor(handler, own_)},
        handler_{std::move(handler)} {}

  Handler& handler() { return handler_; }

  template <class... Args>
  void operator()(Args... args) {
    const auto work = std::move(work_);
    if (is_own(work.get_executor())) {
      std::move(handler_)(std::move(args)...);
    } else {
      boost::asio::dispatch(work.get_executor(),
                            boost::asio::append(std::move(handler_), std::move(args)...));
    }
  }

 private:
  using own_executor = boost::asio::io_context::executor_type;
  using executor = boost::asio::associated_executor_t<Handler, own_executor>;

  bool is_own(const executor& candidate) const {
    if constexpr (std::is_same_v<executor, own_executor> ||
                  std::is_same_v<executor, boost::asio::any_io_executor>) {
      return candidate == executor{own_};
    } else {
      return false;
    }
  }

  own_executor own_;
  boost::asio::executor_work_guard<executor> work_;
  Handler handler_;
};

template <class Handler>
void start_wait(loop& owner, duration delay, Handler handler) {
  auto slot = boost::asio::get_associated_cancellation_slot(handler);
  const auto waiter = std::make_shared<completion<Handler>>(owner, std::move(handler));
  const timer pending = owner.set_timeout(delay, [waiter, slot]() mutable {
    slot.clear();
    (*waiter)(boost::system::error_code{});
  });
  if (!slot.is_connected()) return;

  slot.assign([&owner, pending, weak = std::weak_ptr{waiter}](boost::asio::cancellation_type type) {
    const auto held = weak.lock();
    if (type == boost::asio::cancellation_type::none || !pending.cancel()) return;
    owner.set_immediate([held] {
      boost::asio::get_associated_cancellation_slot(held->handler()).clear();
      (*held)(make_error_code(boost::asio::error::operation_aborted));
    });
  });
}

template <class Result>
struct offload_signature {
  using type = void(std::exception_ptr, Result);
};

template <>
struct offload_signature<void> {
  using type = void(std::exception_ptr);
};

}  // namespace detail

/// Completes with `(error_code)` in the timers phase, or with operation_aborted if it is cancelled
/// through the handler's cancellation slot.
template <class Token>
auto async_wait(loop& owner, duration delay, Token&& token) {
  return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
      [&owner, delay](auto handler) { detail::start_wait(owner, delay, std::move(handler)); },
      token);
}

/// offload() for a token. Completes with `(exception_ptr, result)`.
template <class Work, class Token>
auto async_offload(loop& owner, Work work, offload_options options, Token&& token) {
  using signature = typename detail::offload_signature<std::invoke_result_t<Work&>>::type;
  return boost::asio::async_initiate<Token, signature>(
      [&owner](auto handler, Work moved_work, offload_options moved_options) {
        offload(owner, std::move(moved_work), detail::completion{owner, std::move(handler)},
                std::move(moved_options));
      },
      token, std::move(work), std::move(options));
}

template <class Work, class Token>
auto async_offload(loop& owner, Work work, Token&& token) {
  return async_offload(owner, std::move(work), offload_options{}, std::forward<Token>(token));
}

/// read_file() for a token. Completes with `(error_code, std::string)`.
template <class Token>
auto async_read_file(loop& owner, std::string path, read_file_options options, Token&& token) {
  return boost::asio::async_initiate<Token, void(boost::system::error_code, std::string)>(
      [&owner, options](auto handler, const std::string& file) {
        auto done = [complete = detail::completion{owner, std::move(handler)}](
                        std::error_code error, std::string contents) mutable {
          complete(boost::system::error_code{error.value(), boost::system::system_category()},
                   std::move(contents));
        };
        read_file(owner, file, std::move(done), options);
      },
      token, std::move(path));
}

template <class Token>
auto async_read_file(loop& owner, std::string path, Token&& token) {
  return async_read_file(owner, std::move(path), read_file_options{}, std::forward<Token>(token));
}

}  // namespace loopserve

/// A named handler keeps its executor, allocator and cancellation slot.
template <template <class, class> class Associator, class Handler, class Default>
struct boost::asio::associator<Associator, loopserve::with_name<Handler>, Default>
    : Associator<Handler, Default> {
  using base = Associator<Handler, Default>;

  static typename base::type get(const loopserve::with_name<Handler>& handler) noexcept {
    return base::get(handler.target);
  }

  static typename base::type get(const loopserve::with_name<Handler>& handler,
                                 const Default& fallback) noexcept {
    return base::get(handler.target, fallback);
  }
};

/// A named token names the handler that it turns into.
template <class Token, class... Signatures>
class boost::asio::async_result<loopserve::with_name<Token>, Signatures...> {
 public:
  // Asio's check of a handler's signature asks for this.
  using completion_handler_type = loopserve::with_name<Token>;

  template <class Initiation, class... Args>
  static auto initiate(Initiation initiation, loopserve::with_name<Token> token, Args&&... args) {
    return boost::asio::async_initiate<Token, Signatures...>(
        [start = std::move(initiation), label = token.label]<class Handler, class... Rest>(
            Handler&& handler, Rest&&... rest) mutable {
          std::move(start)(loopserve::named(label, std::forward<Handler>(handler)),
                           std::forward<Rest>(rest)...);
        },
        token.target, std::forward<Args>(args)...);
  }
};
