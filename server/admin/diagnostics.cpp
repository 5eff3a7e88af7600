#include "server/admin/diagnostics.hpp"

#include <fmt/core.h>

#include <loopserve/metrics/stall_metrics.hpp>

#include "server/admin/client.hpp"
#include "server/admin/drills.hpp"
#include "server/admin/live_figures.hpp"
#include "server/admin/urls.hpp"

namespace loopserve::admin {
namespace {

constexpr std::string_view json_type = "application/json";
constexpr std::string_view text_type = "text/plain; charset=utf-8";

}  // namespace

diagnostics::diagnostics(loop& watched, const metrics::loop_metrics& figures, log::daemon_log& log,
                         diagnostics_options options)
    : loop_{&watched},
      figures_{&figures},
      log_{&log},
      options_{std::move(options)},
      watchdog_{watched,
                {.threshold = options_.stall_threshold,
                 .on_stall =
                     [this](const stall& record) {
                       if (auto line = stall_filter_.line_for(record)) log_->warn(std::move(*line));
                     }}},
      recorder_{watched, {.stall_threshold = options_.stall_threshold}},
      past_{{.loop = figures.snapshot()}} {
  const auto expire = [this] { slow_requests_.expire(std::chrono::system_clock::now()); };
  watched.set_interval(std::chrono::seconds{10}, named("requests.expire", expire)).unref();
}

void diagnostics::schedule_rounds(loop& admin_loop) {
  admin_loop.set_interval(std::chrono::seconds{1}, [this] { examine(); });
}

void diagnostics::examine() {
  vitals reading{.loop = figures_->snapshot(), .current_stall = watchdog_.current_stall()};
  reading.descriptors = descriptors_.read(reading.loop.taken);
  options_.take_vitals(reading);
  past_.add(std::move(reading), watchdog_.stalls());

  doctor_news news = doctor_.examine(past_);
  for (std::string& line : news.begun) log_->warn(std::move(line));
  for (std::string& line : news.ended) log_->info(std::move(line));
}

void diagnostics::collect(metrics::families& out) const {
  out.merge(metrics::stall_metrics{watchdog_}.Collect());
  doctor_.collect(out);
}

http::response diagnostics::health() const {
  const duration stalled = watchdog_.current_stall();
  if (stalled < options_.unhealthy_after) return http::make_response(200, text_type, "ok\n");
  return http::make_error(
      503, fmt::format("the loop has been stalled for {:.1f} s; `loopserve stalls` shows where",
                       to_seconds(stalled)));
}

http::response diagnostics::stalls(const http::request& asked) {
  if (query_parameter(asked, "format") == "text") {
    return http::make_response(200, text_type, stalls_as_text(watchdog_.stalls()));
  }
  return http::make_response(200, json_type, stalls_as_json(watchdog_.stalls()));
}

http::response diagnostics::trace(const http::request& /*asked*/) {
  return http::make_response(200, json_type, recorder_.chrome_trace());
}

http::response diagnostics::findings(const http::request& asked) {
  examine();
  const bool json = query_parameter(asked, "format") == "json";
  return http::make_response(200, json ? json_type : text_type,
                             json ? doctor_.as_json(past_) : doctor_.as_text(past_),
                             {{findings_header, std::to_string(doctor_.findings().size())}});
}

http::response diagnostics::requests(const http::request& /*asked*/) {
  return http::make_response(200, json_type, slow_requests_.as_json());
}

http::response diagnostics::live(const http::request& /*asked*/) {
  examine();
  return http::make_response(200, json_type, live_figures(past_, options_.drills));
}

http::response diagnostics::drill(const http::request& asked) {
  if (!options_.drills) return http::make_error(404, "drills are off; start with --drills");
  if (asked.method != http::method::post) {
    return http::make_error(405, "use POST", {{"Allow", "POST"}});
  }
  return start_drill(asked, *loop_, *log_);
}

}  // namespace loopserve::admin
