#include "server/admin/slow_requests.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/chrono.h>

#include <loopserve/text.hpp>
#include <loopserve/time.hpp>

#include "server/http/target.hpp"

namespace loopserve::admin {

void slow_requests::keep(const http::request& asked, const http::outcome& result) {
  const auto copy_cut = [](auto& into, std::string_view text) {
    text = text.substr(0, into.capacity());
    into.assign(text.data(), text.size());
  };
  entry& replaced = kept_.back();
  replaced.ended = std::chrono::system_clock::now();
  replaced.result = result;
  copy_cut(replaced.method, asked.method_text);
  copy_cut(replaced.path, http::split_target(asked.target).path);
  publish();
}

void slow_requests::expire(std::chrono::system_clock::time_point now) {
  for (entry& each : kept_) {
    if (std::chrono::abs(now - each.ended) > reach) each = {};
  }
  publish();
}

void slow_requests::publish() {
  std::ranges::sort(kept_, std::ranges::greater{},
                    [](const entry& each) { return each.result.total; });
  least_kept_ = kept_.back().result.total;
  shown_.publish(kept_);
}

std::string slow_requests::as_json() {
  boost::json::array listed;
  for (const auto& [ended, result, method, path] : shown_.read()) {
    if (result.total == duration::zero()) break;
    const std::tm time = fmt::gmtime(std::chrono::system_clock::to_time_t(ended));
    listed.push_back({{"time", fmt::format("{:%FT%TZ}", time)},
                      {"method", to_valid_utf8({method.data(), method.size()})},
                      {"path", to_valid_utf8({path.data(), path.size()})},
                      {"status", result.status},
                      {"bytes", result.body_bytes},
                      {"aborted", to_string(result.aborted)},
                      {"duration_seconds", to_seconds(result.total)},
                      {"pool_wait_seconds", to_seconds(result.storage.pool_wait)},
                      {"disk_seconds", to_seconds(result.storage.disk)},
                      {"loop_wait_seconds", to_seconds(result.loop_wait)},
                      {"send_seconds", to_seconds(result.sending)}});
  }
  return boost::json::serialize(boost::json::object{{"requests", std::move(listed)}}) + '\n';
}

}  // namespace loopserve::admin
