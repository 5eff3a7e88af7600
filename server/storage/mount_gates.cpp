#include "server/storage/mount_gates.hpp"

#include <cerrno>

#include "server/storage/file_status.hpp"

namespace loopserve::storage {

mount_gates::pass::pass(mount_gates& gates, std::string mount_point)
    : gates_{&gates}, mount_point_{std::move(mount_point)} {
  constexpr std::chrono::seconds stuck_after{1};
  std::unique_lock lock{gates_->mutex_};
  for (;;) {
    const auto now = std::chrono::steady_clock::now();
    const auto [holder, is_ours] = gates_->held_since_.try_emplace(mount_point_, now);
    if (is_ours) return;
    const auto deadline = holder->second + stuck_after;
    if (now >= deadline) throw os_error{ETIMEDOUT};
    gates_->released_.wait_until(lock, deadline);
  }
}

mount_gates::pass::~pass() {
  const std::lock_guard lock{gates_->mutex_};
  gates_->held_since_.erase(mount_point_);
  gates_->released_.notify_all();
}

}  // namespace loopserve::storage
