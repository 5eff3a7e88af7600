#include "server/admin/endpoints.hpp"

#include <algorithm>
#include <array>

#include <loopserve/metrics/exposition.hpp>

#include "server/admin/page.hpp"
#include "server/http/target.hpp"

namespace loopserve::admin {
namespace {

struct guarded_route {
  std::string_view path;
  http::response (diagnostics::*page)(const http::request&);
  bool only_reads = true;
};

constexpr auto guarded_routes = std::to_array<guarded_route>({
    {"/debug/stalls", &diagnostics::stalls},
    {"/debug/trace", &diagnostics::trace},
    {"/debug/doctor", &diagnostics::findings},
    {"/debug/requests", &diagnostics::requests},
    {"/debug/live", &diagnostics::live},
    {"/debug/drill", &diagnostics::drill, false},
});

}  // namespace

http::reply endpoints::handle(const http::request& asked, waker& /*wake*/) {
  const std::string_view path = http::split_target(asked.target).path;
  const auto* route = std::ranges::find(guarded_routes, path, &guarded_route::path);
  const bool guarded = route != guarded_routes.end();
  if (!asked.only_reads() && (!guarded || route->only_reads)) {
    return http::make_error(405, "use GET", {{"Allow", "GET, HEAD"}});
  }
  if (guarded) {
    if (auto refused = from_.gate->refusal(asked)) return std::move(*refused);
    return (from_.inside->*route->page)(asked);
  }
  if (path == "/metrics") return scrape();
  if (path == "/healthz") return from_.inside->health();
  if (path == "/readyz") return from_.readiness->report();
  if (path == "/login") return from_.gate->log_in(asked);
  if (auto file = page_file(path)) return from_.gate->refusal(asked).value_or(std::move(*file));
  return http::make_error(404, "this is the admin port; try /, /metrics, /healthz or /readyz");
}

http::response endpoints::scrape() const {
  metrics::families all{"loopserve"};
  from_.collect(all);
  return http::make_response(200, "text/plain; version=0.0.4; charset=utf-8",
                             metrics::to_text(std::move(all).take()));
}

}  // namespace loopserve::admin
