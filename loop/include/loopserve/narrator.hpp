#pragma once

#include <cstdint>
#include <iosfwd>

#include <loopserve/observer.hpp>

namespace loopserve {

/// Prints each turn, phase and callback, and what keeps the loop alive. For learning and debugging:
/// it writes on the loop's thread.
class narrator final : public observer {
 public:
  explicit narrator(std::ostream& out) : out_{&out} {}

  bool follows_steps() const override { return true; }
  void on_attach(loop& observed) override { loop_ = &observed; }
  void on_run(time_point now) override;
  void before_phase(phase next) override;
  void before_callback(name handler) override;
  void on_callback(const callback_record& record) override;
  void on_turn(const turn_record& record) override;

 private:
  void print_what_keeps_alive();

  std::ostream* out_;
  loop* loop_ = nullptr;
  std::uint64_t turn_ = 0;
  time_point idle_since_;
  name announced_;
};

}  // namespace loopserve
