#pragma once

#include <cstdint>

namespace loopserve {

namespace detail {
class timer_store;
}

/// Identifies a timeout, an interval or an immediate. Dropping it cancels nothing.
///
/// Use it on the loop's thread. Every call is harmless once the callback has fired or been
/// cancelled, and stays so until the io_context is destroyed, even if the loop goes first.
class timer {
 public:
  timer() = default;

  /// Destroys the callback without running it. Returns whether there was one to cancel.
  bool cancel() const;  // NOLINT(modernize-use-nodiscard)
  /// Lets it keep the loop alive, as it does at first.
  void ref() const;
  /// It still fires while the loop turns, but no longer keeps the loop alive.
  void unref() const;
  /// Whether it is yet to fire; for an interval, whether it has not been cancelled.
  bool active() const;

 private:
  friend class detail::timer_store;

  timer(detail::timer_store* store, std::uint32_t slot, std::uint64_t serial)
      : store_{store}, serial_{serial}, slot_{slot} {}

  detail::timer_store* store_ = nullptr;
  std::uint64_t serial_ = 0;
  std::uint32_t slot_ = 0;
};

}  // namespace loopserve
