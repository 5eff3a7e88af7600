#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

namespace loopserve::storage {

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// How many eighths of a budget a claim may fill it to. So bulky work always leaves room for the
/// small work that any request needs.
enum class priority : std::uint8_t { low = 6, middle = 7, high = 8 };

/// A limit on the total of some shares, of memory or of descriptors. For any thread; never blocks.
class budget {
 public:
  explicit budget(std::uint64_t limit) : limit_{limit} {}

  std::uint64_t limit(priority rank = priority::high) const {
    return limit_ - limit_ / 8 * (8 - static_cast<std::uint64_t>(rank));
  }
  std::uint64_t used() const { return used_.load(std::memory_order_relaxed); }
  std::uint64_t refusals() const { return refusals_.load(std::memory_order_relaxed); }

 private:
  friend class share;

  std::uint64_t limit_;
  std::atomic<std::uint64_t> used_{0};
  std::atomic<std::uint64_t> refusals_{0};
};

/// A part of a budget, which goes back when this is destroyed. One thread at a time may use it.
class share {
 public:
  share() = default;
  explicit share(std::shared_ptr<budget> of) : budget_{std::move(of)} {}
  share(share&& other) noexcept
      : budget_{std::move(other.budget_)}, size_{std::exchange(other.size_, 0)} {}
  share& operator=(share&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(size_, other.size_);
    other.shrink_to(0);
    return *this;
  }
  share(const share&) = delete;
  share& operator=(const share&) = delete;
  ~share() { shrink_to(0); }

  /// Makes it at least `size`. If there is no room, leaves it as it is and returns false.
  [[nodiscard]] bool grow_to(std::uint64_t size, priority rank) {
    if (size <= size_) return true;
    const std::uint64_t more = size - size_;
    std::uint64_t used = budget_->used();
    do {
      if (used + more > budget_->limit(rank)) {
        budget_->refusals_.fetch_add(1, std::memory_order_relaxed);
        return false;
      }
    } while (!budget_->used_.compare_exchange_weak(used, used + more, std::memory_order_relaxed));
    size_ = size;
    return true;
  }

  void shrink_to(std::uint64_t size) {
    if (size >= size_) return;
    budget_->used_.fetch_sub(std::exchange(size_, size) - size, std::memory_order_relaxed);
  }

  std::uint64_t size() const { return size_; }

 private:
  std::shared_ptr<budget> budget_;
  std::uint64_t size_ = 0;
};

}  // namespace loopserve::storage
