#pragma once

#include <string_view>
#include <type_traits>
#include <utility>

namespace loopserve {

/// What a callback or a pool operation is called in metrics, stall records and traces.
///
/// Only a compile-time string converts to it, so it is one pointer that any thread can read at any
/// time, and no request can invent a label value.
class name {
 public:
  constexpr name() = default;
  consteval name(const char* literal) : text_{literal} {}

  constexpr explicit operator bool() const { return text_ != nullptr; }
  constexpr const char* c_str() const { return text_ != nullptr ? text_ : ""; }
  constexpr std::string_view view() const { return c_str(); }
  constexpr name value_or(name fallback) const { return text_ != nullptr ? *this : fallback; }

 private:
  const char* text_ = nullptr;
};

/// Names the callback that the calling thread's loop is running. Does nothing on other threads.
void name_current_handler(name label) noexcept;

/// A function or a completion token with a name; see named().
template <class Target>
struct with_name {
  name label;
  Target target;

  template <class... Args>
    requires std::is_invocable_v<Target&, Args...>
  decltype(auto) operator()(Args&&... args) & {
    name_current_handler(label);
    return target(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires std::is_invocable_v<Target, Args...>
  decltype(auto) operator()(Args&&... args) && {
    name_current_handler(label);
    return std::move(target)(std::forward<Args>(args)...);
  }
};

/// Attaches a name to a callback, to an Asio handler or, with <loopserve/async.hpp>, to any
/// completion token.
template <class Target>
with_name<std::decay_t<Target>> named(name label, Target&& target) {
  return {label, std::forward<Target>(target)};
}

}  // namespace loopserve
