#pragma once

#include <functional>

#include <loopserve/metrics/families.hpp>

#include "server/admin/access_gate.hpp"
#include "server/admin/diagnostics.hpp"
#include "server/admin/readiness.hpp"
#include "server/http/handler.hpp"

namespace loopserve::admin {

/// What the admin port knows of the daemon. Using it never waits for the loop.
struct sources {
  std::function<void(metrics::families&)> collect;
  const readiness_state* readiness = nullptr;
  access_gate* gate = nullptr;
  diagnostics* inside = nullptr;
};

/// The routes of the admin port.
class endpoints final : public http::handler {
 public:
  explicit endpoints(sources from) : from_{std::move(from)} {}

  http::reply handle(const http::request& asked, waker& wake) override;

 private:
  http::response scrape() const;

  sources from_;
};

}  // namespace loopserve::admin
