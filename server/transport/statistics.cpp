#include "server/transport/statistics.hpp"

#include <algorithm>
#include <string>

namespace loopserve::transport {

void statistics::record(http::method method, const http::outcome& result) {
  const auto row = static_cast<std::size_t>(std::min(method, http::method::other));
  requests[row][result.status - first_status].add();
  if (result.status != http::client_left_status) first_byte.observe(result.first_byte);
  total.observe(result.total);
  if (result.aborted != http::abort_reason::none) {
    aborted[static_cast<std::size_t>(result.aborted)].add();
  }
}

void statistics::collect(metrics::families& out) const {
  constexpr std::array<std::string_view, method_count> methods{
      "GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH", "other"};
  for (std::size_t method = 0; method < method_count; ++method) {
    for (unsigned status = first_status; status < first_status + status_count; ++status) {
      const std::uint64_t count = requests[method][status - first_status].value();
      // rate() cannot see a series' first increase, so those that alerts use start at zero.
      const bool always = method == 0 && (status == 200 || status == 500 || status == 503);
      if (count == 0 && !always) continue;
      out.counter("http_requests_total", "Requests that have ended.",
                  {{"method", methods[method]}, {"code", std::to_string(status)}},
                  static_cast<double>(count));
    }
  }
  for (std::size_t reason = 1; reason < reason_count; ++reason) {
    out.counter("http_aborted_transfers_total", "Responses that were not sent whole.",
                {{"reason", to_string(static_cast<http::abort_reason>(reason))}},
                static_cast<double>(aborted[reason].value()));
  }
  out.histogram("http_time_to_first_byte_seconds",
                "From reading a request to the first write of its response.", {}, first_byte);
  out.histogram("http_request_duration_seconds",
                "From reading a request to writing its last byte, the download included.", {},
                total);
  out.gauge("http_connections", "Open connections.", {}, static_cast<double>(connections.value()));
  out.counter("http_connections_total", "Accepted connections.", {},
              static_cast<double>(connections_accepted.value()));
  out.gauge("http_active_transfers", "Responses that are waiting for storage or being sent.", {},
            static_cast<double>(active_transfers.value()));
  out.gauge("http_blocked_transfers", "Responses that are waiting for their client to read.", {},
            static_cast<double>(blocked_transfers.value()));
  out.counter("http_sent_bytes_total", "Bytes of responses written, heads included.", {},
              static_cast<double>(sent_bytes.value()));
  collect_protocols(out);
}

void statistics::collect_limits(metrics::families& out, std::string_view port) const {
  for (std::size_t which = 1; which < limits_reached.size(); ++which) {
    out.counter("limit_reached_total", "Times that a request or a connection ran into a limit.",
                {{"port", port}, {"limit", http::limit_names[which]}},
                static_cast<double>(limits_reached[which].value()));
  }
  for (const auto& [cause, evicted] :
       {std::pair{"connections", &for_connections}, {"memory", &for_memory}}) {
    for (const auto& [state, count] :
         {std::pair{"idle", &evicted->idle}, {"busy", &evicted->busy}}) {
      out.counter("evicted_connections_total", "Connections that were closed to make way.",
                  {{"port", port}, {"limit", cause}, {"state", state}},
                  static_cast<double>(count->value()));
    }
  }
  out.gauge("connection_limit", "The most connections that are served at once.", {{"port", port}},
            static_cast<double>(connection_limit.value()));
  out.gauge("client_memory_bytes", "Held by connections, the kernel's buffers included.",
            {{"port", port}}, static_cast<double>(client_memory.value()));
  out.gauge("client_memory_limit_bytes", "The connections' share of the memory limit.",
            {{"port", port}}, static_cast<double>(client_memory_limit.value()));
}

void statistics::collect_protocols(metrics::families& out) const {
  constexpr std::array<std::string_view, handshake_result_count> results{
      "full", "resumed", "failed", "timeout", "plain_http"};
  for (std::size_t result = 0; result < results.size(); ++result) {
    out.counter("tls_handshakes_total", "TLS handshakes that have ended.",
                {{"result", results[result]}}, static_cast<double>(handshakes[result].value()));
  }
  out.counter("http2_connections_total", "Connections that spoke HTTP/2.", {},
              static_cast<double>(http2_connections.value()));
  for (const auto& [reason, ended] :
       {std::pair{"protocol", &http2_protocol_errors}, {"flood", &http2_floods}}) {
    out.counter("http2_connection_errors_total", "HTTP/2 connections ended for what they sent.",
                {{"reason", reason}}, static_cast<double>(ended->value()));
  }
}

}  // namespace loopserve::transport
