#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"

// One type for each kind of value. `parse` throws `error` with the cause and the mend, and its
// caller adds where the value came from. `format` gives text that `parse` reads back.

namespace loopserve::config {

/// What the sources need to know about a value besides its text.
enum class value_kind {
  text,
  path,    ///< In the file, relative to the file.
  toggle,  ///< A flag that needs no value, and a TOML boolean.
};

struct switch_value {
  static constexpr value_kind kind = value_kind::toggle;
  std::string placeholder;
  static bool parse(std::string_view text);
  static std::string format(bool value);
};

struct string_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "TEXT";
  static std::string parse(std::string_view text) { return std::string{text}; }
  static std::string format(const std::string& value) { return value; }
};

/// The path of a URL, or nothing.
struct url_path_value : string_value {
  url_path_value() : string_value{"PATH"} {}
  static std::string parse(std::string_view text);
};

struct base_path_value : url_path_value {
  static std::string parse(std::string_view text);
};

struct glob_value : string_value {
  glob_value() : string_value{"GLOB"} {}
  static std::string parse(std::string_view text);
};

struct origin_value : string_value {
  origin_value() : string_value{"ORIGIN"} {}
  static std::string parse(std::string_view text);
};

struct network_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "CIDR";
  static network parse(std::string_view text);
  static std::string format(const network& value);
};

struct path_value {
  static constexpr value_kind kind = value_kind::path;
  std::string placeholder = "FILE";
  static std::filesystem::path parse(std::string_view text);
  static std::string format(const std::filesystem::path& value);
};

struct endpoint_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "ADDR:PORT";
  static endpoint parse(std::string_view text);
  static std::string format(const endpoint& value) { return to_string(value); }
};

struct size_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "SIZE";
  static std::uint64_t parse(std::string_view text);
  static std::string format(std::uint64_t bytes);
};

struct count_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "N";
  static std::uint64_t parse(std::string_view text);
  static std::string format(std::uint64_t count) { return std::to_string(count); }
};

struct duration_value {
  static constexpr value_kind kind = value_kind::text;
  std::string placeholder = "TIME";
  static std::chrono::milliseconds parse(std::string_view text);
  static std::string format(std::chrono::milliseconds value);
};

/// A duration above zero.
struct timeout_value : duration_value {
  static std::chrono::milliseconds parse(std::string_view text);
};

/// `a|b|c`.
std::string join_choices(const std::vector<std::string_view>& names);
std::size_t find_choice(const std::vector<std::string_view>& names, std::string_view text);

/// An enumeration, given its names in the order of its enumerators.
template <class Enum>
class choice_value {
 public:
  static constexpr value_kind kind = value_kind::text;

  choice_value(std::initializer_list<std::string_view> names) : names_{names} {
    placeholder = join_choices(names_);
  }

  Enum parse(std::string_view text) const { return static_cast<Enum>(find_choice(names_, text)); }
  std::string format(Enum value) const {
    return std::string{names_.at(static_cast<std::size_t>(value))};
  }

  std::string placeholder;

 private:
  std::vector<std::string_view> names_;
};

}  // namespace loopserve::config
