#include "server/admin/drills.hpp"

#include <charconv>

#include <fmt/core.h>

#include "server/admin/urls.hpp"

namespace loopserve::admin {
namespace {

constexpr std::chrono::milliseconds longest_drill{10'000};

/// Zero unless the text is a whole number.
std::chrono::milliseconds drill_length(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (end != text.data() + text.size()) return {};
  if (error == std::errc::result_out_of_range) return longest_drill;
  return std::min(std::chrono::milliseconds{number}, longest_drill);
}

}  // namespace

http::response start_drill(const http::request& asked, loop& target, log::daemon_log& log) {
  if (has_foreign_origin(asked)) return http::make_error(403, "another site cannot start a drill");
  const std::string kind = query_parameter(asked, "kind");
  if (kind != "cpu" && kind != "sleep") return http::make_error(400, "kind must be cpu or sleep");
  const std::optional<phase> where = parse_phase(query_parameter(asked, "phase"));
  if (!where || where == phase::idle) {
    return http::make_error(400, "phase must be timers, pending, poll, check or close");
  }
  const std::chrono::milliseconds length = drill_length(query_parameter(asked, "ms"));
  if (length.count() == 0) return http::make_error(400, "ms must be a whole number above 0");

  if (!target.drill(kind == "cpu" ? drill_kind::cpu : drill_kind::sleep, *where, length)) {
    return http::make_error(409, "the last drill has not begun yet; try again when it has");
  }
  const std::string what =
      fmt::format("drill: {} for {} ms in {}", kind, length.count(), to_string(*where));
  log.info(what + ", asked for by " + asked.peer.to_string());
  return http::make_response(202, "text/plain; charset=utf-8", what + '\n');
}

}  // namespace loopserve::admin
