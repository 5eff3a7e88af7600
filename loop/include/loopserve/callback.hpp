#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <loopserve/name.hpp>

namespace loopserve {

/// A move-only `void()` function with an optional name. Captures of up to 32 bytes are stored
/// inline, provided that moving them cannot throw.
class callback {
 public:
  static constexpr std::size_t inline_size = 32;

  callback() = default;

  template <class F>
    requires(!std::is_same_v<F, callback> && std::is_invocable_v<F&>)
  callback(F function) {
    if constexpr (fits_inline<F>) {
      store(std::move(function));
    } else {
      store([boxed = std::make_unique<F>(std::move(function))] { (*boxed)(); });
    }
  }

  template <class F>
  callback(with_name<F> function) : callback{std::move(function.target)} {
    label_ = function.label;
  }

  callback(callback&& other) noexcept { take(other); }

  callback& operator=(callback&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }

  callback(const callback&) = delete;
  callback& operator=(const callback&) = delete;
  ~callback() { reset(); }

  explicit operator bool() const { return operations_ != nullptr; }
  void operator()() { operations_->call(storage_.data()); }
  name label() const { return label_; }

  void reset() noexcept {
    const operations* held = std::exchange(operations_, nullptr);
    if (held != nullptr && held->relocate != nullptr) held->relocate(storage_.data(), nullptr);
  }

 private:
  struct operations {
    void (*call)(void* self);
    /// Moves to `to`, unless that is null, and destroys. Null where copying the bytes will do.
    void (*relocate)(void* self, void* to);
  };

  template <class F>
  static constexpr bool fits_inline = sizeof(F) <= inline_size && alignof(F) <= alignof(void*) &&
                                      std::is_nothrow_move_constructible_v<F>;

  template <class F>
  static void call(void* self) {
    (*std::launder(static_cast<F*>(self)))();
  }

  template <class F>
  static void relocate(void* self, void* to) {
    F* function = std::launder(static_cast<F*>(self));
    if (to != nullptr) ::new (to) F(std::move(*function));
    std::destroy_at(function);
  }

  template <class F>
  void store(F function) {
    static constexpr operations table{&call<F>,
                                      std::is_trivially_copyable_v<F> ? nullptr : &relocate<F>};
    ::new (static_cast<void*>(storage_.data())) F(std::move(function));
    operations_ = &table;
  }

  void take(callback& other) noexcept {
    operations_ = std::exchange(other.operations_, nullptr);
    label_ = other.label_;
    if (operations_ != nullptr && operations_->relocate != nullptr) {
      operations_->relocate(other.storage_.data(), storage_.data());
    } else {
      storage_ = other.storage_;
    }
  }

  alignas(void*) std::array<std::byte, inline_size> storage_{};
  const operations* operations_ = nullptr;
  name label_;
};

}  // namespace loopserve
