#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <loopserve/status.hpp>

#include "history.hpp"

namespace loopserve::detail {

/// A callback, a sleep or a stall.
struct loop_event {
  enum class kind : std::uint8_t { callback, sleep, stall, unfinished };

  time_point begin;
  time_point end;
  name handler;
  /// The turn's number, how many callbacks, the kind and the phase. As one word, it is assembled in
  /// a register.
  std::uint64_t facts = 0;

  static std::uint64_t pack(std::uint64_t turn, kind what, phase where, std::uint64_t count = 1) {
    return turn << 24U | count << 16U | static_cast<std::uint64_t>(what) << 8U |
           static_cast<std::uint64_t>(where);
  }
  std::uint64_t turn() const { return facts >> 24U; }
  std::uint64_t count() const { return facts >> 16U & 0xffU; }
  kind what() const { return static_cast<kind>(facts >> 8U & 0xffU); }
  phase where() const { return static_cast<phase>(facts & 0xffU); }
};

struct job_event {
  time_point submitted;
  time_point begin;
  time_point end;
  name op;
  std::uint64_t queue = 0;
  std::uint64_t worker = 0;
  short_text subject;
};

/// The events may be in any order, and may repeat.
std::string to_chrome_trace(std::vector<loop_event> events, std::vector<job_event> jobs,
                            const pool_status& pool);

}  // namespace loopserve::detail
