#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>

#include <loopserve/loop.hpp>
#include <loopserve/narrator.hpp>

namespace loopserve {

namespace {

constexpr per_phase<std::string_view> purposes{{
    "timeouts and intervals that are due",
    "callbacks of finished pool jobs",
    "sleep, unless there is work to do",
    "sockets and other Asio handlers",
    "immediates",
    "listeners of what was closed",
}};

std::string in_milliseconds(duration span) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << to_seconds(span) * 1000 << " ms";
  return text.str();
}

}  // namespace

void narrator::on_run(time_point /*now*/) {
  *out_ << "set-up is done, and the loop starts\n";
  print_what_keeps_alive();
}

void narrator::before_phase(phase next) {
  if (next == phase::timers) *out_ << "\nturn " << ++turn_ << '\n';
  if (next == phase::idle) idle_since_ = loop_->now();
  if (next == phase::poll && loop_->now() - idle_since_ >= std::chrono::microseconds{500}) {
    *out_ << "    slept for " << in_milliseconds(loop_->now() - idle_since_) << '\n';
  }
  const std::string_view title = to_string(next);
  *out_ << "  " << title << std::string(9 - title.size(), ' ') << purposes[next] << '\n'
        << std::flush;
}

void narrator::before_callback(name handler) {
  announced_ = handler;
  *out_ << "    > " << handler.view() << '\n';
}

void narrator::on_callback(const callback_record& record) {
  const bool announced = static_cast<bool>(std::exchange(announced_, {}));
  *out_ << "    < " << record.handler.view() << (announced ? " took " : ", an Asio handler, took ")
        << in_milliseconds(record.end - record.begin) << '\n';
}

void narrator::on_turn(const turn_record& /*record*/) { print_what_keeps_alive(); }

void narrator::print_what_keeps_alive() {
  const keep_alive alive = loop_->kept_alive_by();
  std::string reasons;
  const auto add = [&](const std::string& reason) {
    reasons += (reasons.empty() ? "" : ", ") + reason;
  };
  const auto count = [&](std::size_t number, const char* one, const char* many) {
    if (number != 0) add(std::to_string(number) + ' ' + (number == 1 ? one : many));
  };
  count(alive.timers, "timer or immediate", "timers or immediates");
  count(alive.ticks, "next-tick callback", "next-tick callbacks");
  count(alive.jobs, "pool job", "pool jobs");
  count(alive.closes, "undelivered close", "undelivered closes");
  if (alive.asio_work) add("Asio work (such as a socket)");
  *out_ << "  kept alive by: " << (reasons.empty() ? "nothing, so run() returns" : reasons) << '\n';
}

}  // namespace loopserve
