#include "server/admin/endpoints.hpp"

#include <prometheus/text_serializer.h>

#include "server/http/target.hpp"

namespace loopserve::admin {
namespace {

http::response all_well() { return http::make_response(200, "text/plain; charset=utf-8", "ok\n"); }

}  // namespace

http::reply endpoints::handle(const http::request& asked, waker& /*wake*/) {
  if (!asked.only_reads()) return http::make_error(405, "use GET", {{"Allow", "GET, HEAD"}});
  const std::string_view path = http::split_target(asked.target).path;
  if (path == "/metrics") return scrape();
  if (path == "/healthz") return all_well();
  if (path == "/readyz") return from_.readiness->report();
  return http::make_error(404, "this is the admin port; try /metrics, /healthz or /readyz");
}

http::response endpoints::scrape() const {
  metrics::families all{"loopserve"};
  from_.collect(all);
  return http::make_response(200, "text/plain; version=0.0.4; charset=utf-8",
                             prometheus::TextSerializer{}.Serialize(std::move(all).take()));
}

}  // namespace loopserve::admin
