#include "server/http/date.hpp"

// gmtime() and timegm() are avoided: they take a lock and may read the time zone from disk.

#include <array>
#include <ctime>

#include <fmt/compile.h>

namespace loopserve::http {

date current_date() { return date{std::chrono::seconds{std::time(nullptr)}}; }

void format_date(date when, std::string& out) {
  constexpr std::string_view days = "SunMonTueWedThuFriSat";
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const auto midnight = std::chrono::floor<std::chrono::days>(when);
  const std::chrono::year_month_day day{midnight};
  const std::chrono::hh_mm_ss time{when - midnight};
  std::array<char, 48> text;
  char* const end = fmt::format_to(
      text.data(), FMT_COMPILE("{}, {:02} {} {:04} {:02}:{:02}:{:02} GMT"),
      days.substr(std::size_t{3} * std::chrono::weekday{midnight}.c_encoding(), 3),
      unsigned{day.day()}, months.substr(std::size_t{3} * (unsigned{day.month()} - 1), 3),
      int{day.year()}, time.hours().count(), time.minutes().count(), time.seconds().count());
  out.assign(text.data(), end);
}

std::optional<date> parse_date(std::string_view text) {
  std::array<char, 40> terminated{};
  if (text.empty() || text.size() >= terminated.size()) return std::nullopt;
  text.copy(terminated.data(), text.size());

  for (const char* form :
       {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm parts{};
    if (::strptime(terminated.data(), form, &parts) != &terminated[text.size()]) continue;
    const auto day = std::chrono::year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
    if (!day.ok()) return std::nullopt;
    return std::chrono::sys_days{day} + std::chrono::hours{parts.tm_hour} +
           std::chrono::minutes{parts.tm_min} + std::chrono::seconds{parts.tm_sec};
  }
  return std::nullopt;
}

}  // namespace loopserve::http
