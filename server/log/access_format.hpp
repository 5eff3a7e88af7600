#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "server/http/date.hpp"
#include "server/http/exchange.hpp"

namespace loopserve::log {

enum class access_format { json, combined };

struct access_record {
  std::chrono::system_clock::time_point time;
  http::peer_address peer;
  http::outcome result;
  std::string_view protocol;
  std::string_view method;
  std::string_view path;
  std::string_view referer;
  std::string_view user_agent;
};

/// Turns records into lines.
class access_formatter {
 public:
  explicit access_formatter(access_format format) : format_{format} {}

  /// The room that a line can take, if the record's texts have that many bytes in all.
  static constexpr std::size_t room_for(std::size_t text_bytes) {
    return 1024 + text_bytes * std::string_view{"\\u0000"}.size();
  }

  /// Writes the line and its newline, and returns their end.
  char* write(char* out, const access_record& record);

 private:
  char* write_json(char* out, const access_record& record);
  char* write_combined(char* out, const access_record& record);

  access_format format_;
  std::string scratch_;
  // Consecutive records mostly share these, so their text is kept.
  http::date second_;
  std::string second_text_;
  http::peer_address peer_;
  std::string peer_text_;
};

}  // namespace loopserve::log
