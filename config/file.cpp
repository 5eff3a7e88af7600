#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "config/error.hpp"
#include "config/rules.hpp"
#include "config/sources.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

std::string read_text(const std::filesystem::path& file) {
  constexpr std::streamsize limit = std::streamsize{1} << 18U;
  std::string text(limit, '\0');
  std::ifstream input{file, std::ios::binary};
  if (!input.is_open() || input.read(text.data(), limit).bad()) {
    const auto cause = std::generic_category().message(errno);
    throw error{fmt::format("cannot read the config file {}: {}; check its path and permissions",
                            quote(file.native()), cause)};
  }
  if (input.gcount() == limit) {
    throw error{fmt::format("the config file {} is {} or more; name a TOML file of settings",
                            quote(file.native()), size_value::format(limit))};
  }
  text.resize(static_cast<std::size_t>(input.gcount()));
  return text;
}

toml::table parse_toml(const std::filesystem::path& file) {
  try {
    return toml::parse(read_text(file));
  } catch (const toml::parse_error& failure) {
    throw error{fmt::format(R"({}:{}: {}; write UTF-8 TOML, such as disk_timeout = "10s")",
                            file.native(), failure.source().begin.line,
                            escape_controls(failure.description()))};
  }
}

const setting& setting_for(std::string_view key, const toml::node& node, std::string_view place) {
  if (node.is_table()) {
    throw error{fmt::format(
        "{}: {} is a table, but not headers, redirects or types; put its keys at the top", place,
        quote(key))};
  }
  if (key == config_key) {
    throw error{fmt::format("{}: one config file cannot name another; remove the line", place)};
  }
  if (const auto* row = find_setting(key)) return *row;
  const auto* meant = nearest_setting(key);
  throw error{fmt::format("{}: {} is not a setting; {}", place, quote(key),
                          meant == nullptr ? "remove it, or see loopserve --help"
                                           : fmt::format("did you mean {}?", meant->key))};
}

std::string scalar_text(const toml::node& node, std::string_view origin) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return fmt::to_string(number->get());
  if (const auto* toggle = node.as_boolean()) return switch_value::format(toggle->get());
  throw error{
      fmt::format("{}: this kind of value is not accepted; write one value, in quotes", origin)};
}

}  // namespace

std::vector<assignment> read_file(const std::filesystem::path& file, site_rules& rules) {
  std::vector<assignment> result;
  const auto document = parse_toml(file);
  for (const auto& [key, node] : document) {
    if (read_rules(key.str(), node, file, rules)) continue;
    const auto place = fmt::format("{}:{}", file.native(), key.source().begin.line);
    const auto& row = setting_for(key.str(), node, place);
    const auto origin = fmt::format("{}: {}", place, row.key);
    const auto assign = [&](const toml::node& value) {
      result.push_back({&row, scalar_text(value, origin), origin, file.parent_path()});
    };
    if (row.value.clear && node.is_array()) {
      for (const toml::node& item : *node.as_array()) assign(item);
    } else {
      assign(node);
    }
  }
  return result;
}

}  // namespace loopserve::config
