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

/// A URL without its query, fragment and credentials.
std::string without_secrets(std::string_view url);

/// Turns records into lines.
class access_formatter {
 public:
  explicit access_formatter(access_format format) : format_{format} {}

  /// Appends the line, without its newline.
  void append(std::string& out, const access_record& record);

 private:
  void append_json(std::string& out, const access_record& record) const;
  void append_combined(std::string& out, const access_record& record) const;

  access_format format_;
  // Consecutive records mostly share these, so their text is kept.
  http::date second_;
  std::string second_text_;
  http::peer_address peer_;
  std::string peer_text_;
};

}  // namespace loopserve::log
