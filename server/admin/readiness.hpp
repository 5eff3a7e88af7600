#pragma once

#include <atomic>
#include <string>

#include "server/http/handler.hpp"

namespace loopserve::admin {

/// What `/readyz` reports. Any thread may write or read it.
///
/// Hung storage is left out on purpose: every replica would fail together, and cached files still
/// serve.
struct readiness_state {
  std::atomic<bool> root_opened{false};
  std::atomic<bool> mount_dead{false};
  std::atomic<bool> stopping{false};

  http::response report() const;
};

/// Puts `/readyz` at a path of the serving port, for balancers that can reach no other.
class readiness_mirror final : public http::handler {
 public:
  readiness_mirror(std::string path, const readiness_state& state, http::handler& others)
      : path_{std::move(path)}, state_{&state}, others_{&others} {}

  void begin_answers() override { others_->begin_answers(); }
  http::reply handle(const http::request& asked, waker& wake) override;

 private:
  std::string path_;
  const readiness_state* state_;
  http::handler* others_;
};

}  // namespace loopserve::admin
