#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace loopserve::log {

/// A descriptor that takes whole lines. Each line is either written or counted as lost.
class destination {
 public:
  explicit destination(int fd);

  /// `lines` is `count` lines, each with its newline. Blocks for as long as the reader does.
  void write(std::string_view lines, std::size_t count);

  // Any thread.
  std::uint64_t written() const { return written_; }
  std::uint64_t lost() const { return lost_; }

 private:
  /// Returns how many bytes went out before an error.
  std::size_t put(std::string_view bytes) const;
  std::string_view next_piece(std::string_view lines) const;
  void give_up(std::string_view lines, std::size_t sent);
  bool take_back(std::size_t bytes) const;

  int fd_;
  bool is_file_;
  std::string owed_;  // the end of a line that an error cut short
  std::atomic<std::uint64_t> written_{0};
  std::atomic<std::uint64_t> lost_{0};
};

}  // namespace loopserve::log
