#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include <loopserve/text.hpp>

namespace loopserve::detail {

/// Whatever the locale.
inline std::string to_decimal(double value, int places) {
  std::array<char, 64> digits{};
  char* const end = digits.data() + digits.size();
  return {digits.data(),
          std::to_chars(digits.data(), end, value, std::chars_format::fixed, places).ptr};
}

class json_object {
 public:
  json_object& raw(std::string_view key, std::string_view json) {
    text_ += text_.size() == 1 ? "\"" : ",\"";
    text_.append(key).append("\":").append(json);
    return *this;
  }

  json_object& text(std::string_view key, std::string_view value) {
    return raw(key, to_json_string(value));
  }

  json_object& number(std::string_view key, double value, int places) {
    return raw(key, to_decimal(value, places));
  }

  json_object& integer(std::string_view key, std::uint64_t value) {
    return raw(key, std::to_string(value));
  }

  json_object& boolean(std::string_view key, bool value) {
    return raw(key, value ? "true" : "false");
  }

  std::string str() const { return text_ + '}'; }

 private:
  std::string text_ = "{";
};

}  // namespace loopserve::detail
