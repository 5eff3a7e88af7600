#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <loopserve/time.hpp>

namespace loopserve::transport {

/// Judges how far a download's socket may drain before it is filled again.
///
/// The kernel calls a socket writable once a third of it is free, and each refill costs two
/// wake-ups and a trip to the pool. What a client takes in the time of a refill is usually far
/// less.
class refill_pace {
 public:
  /// For when the socket has become writable. Later calls before the next full() do nothing.
  void resumed(time_point now) {
    if (resumed_ <= full_) resumed_ = now;
  }

  /// For when it is full, with `sent` bytes in all. Returns how many unsent bytes will keep the
  /// client busy until the next refill has begun to arrive.
  std::size_t full(std::uint64_t sent, time_point now) {
    const time_point before = std::exchange(full_, now);
    const std::uint64_t taken = sent - std::exchange(sent_, sent);
    if (before == time_point{}) return least_reserve;
    const double rate = static_cast<double>(taken) / to_seconds(now - before + duration{1});
    const double reserve = rate * to_seconds(wake_up + 2 * (now - resumed_));
    return static_cast<std::size_t>(std::clamp<double>(reserve, least_reserve, most_reserve));
  }

 private:
  static constexpr std::size_t least_reserve = 32 * 1024;
  static constexpr std::size_t most_reserve = 256 * 1024 * 1024;
  static constexpr std::chrono::microseconds wake_up{500};

  time_point full_;
  time_point resumed_;
  std::uint64_t sent_ = 0;
};

}  // namespace loopserve::transport
