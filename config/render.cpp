#include "config/render.hpp"

#include <sstream>

#include <fmt/core.h>

#include "config/table.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

std::string usage_of(const subcommand& row) {
  return fmt::format("loopserve{}{}{}{} [flags]", row.name.empty() ? "" : " ", row.name,
                     row.needs_root ? " DIR" : "", row.takes_json ? " [--json]" : "");
}

/// A heading, and under it a paragraph wrapped for an 80-column terminal.
std::string help_entry(std::string_view heading, std::string_view paragraph) {
  constexpr std::size_t width = 80;
  constexpr std::string_view margin = "     ";
  std::string result = fmt::format("  {}\n", heading);
  std::string line{margin};
  std::istringstream words{std::string{paragraph}};
  for (std::string word; words >> word;) {
    if (line.size() + 1 + word.size() > width) {
      result += line + '\n';
      line = margin;
    }
    line += ' ' + word;
  }
  return result + line + '\n';
}

std::string table_cell(std::string_view code) {
  if (code.empty()) return "none";
  std::string result = "`";
  for (const char c : code) {
    if (c == '|') result += '\\';
    result += c;
  }
  return result + '`';
}

std::string render_rules(const site_rules& rules) {
  std::string result;
  const auto pairs = [&result](const auto& table) {
    for (const auto& [key, value] : table) result += quote(key) + " = " + quote(value) + '\n';
  };
  for (const auto& [glob, headers] : rules.headers) {
    result += fmt::format("\n[[headers]]\npath = {}\n", quote(glob));
    pairs(headers);
  }
  for (const auto& [from, to, status] : rules.redirects) {
    result += fmt::format("\n[[redirects]]\nfrom = {}\nto = {}\nstatus = {}\n", quote(from),
                          quote(to), status);
  }
  if (!rules.types.empty()) result += "\n[types]\n";
  pairs(rules.types);
  return result;
}

}  // namespace

std::string render_help() {
  std::string result = "Usage:\n";
  for (const auto& row : all_subcommands()) result += help_entry(usage_of(row), row.help);

  result += "\nFlags:\n";
  for (const auto& row : all_settings()) {
    const auto preset = row.value.get(settings{});
    const auto note = preset.empty() ? "" : fmt::format("  (default: {})", preset);
    result += help_entry(row.usage() + note, row.help);
  }
  result += help_entry("-h, --help", "Print this text.");
  result += help_entry("-V, --version", "Print the version.");
  return result + R"(
Each flag is also a variable and a key in the config file: --disk-timeout is
LOOPSERVE_DISK_TIMEOUT and disk_timeout. A flag beats a variable, and a variable
beats the file. TIME is like 500ms, 10s or 1m30s; SIZE is like 256MiB.
)";
}

std::string render_reference() {
  std::string result = "| Flag | Variable | Key | Default | Meaning |\n";
  result += "| --- | --- | --- | --- | --- |\n";
  for (const auto& row : all_settings()) {
    result +=
        fmt::format("| {} | {} | {} | {} | {} |\n", table_cell(row.usage()),
                    table_cell(row.variable()), table_cell(row.key == config_key ? "" : row.key),
                    table_cell(row.value.get(settings{})), row.help);
  }
  return result;
}

std::string render_toml(const settings& values, const origins& from) {
  std::string result;
  for (const auto& row : all_settings()) {
    const auto text = row.value.get(values);
    const bool commented_out = text.empty() || row.key == config_key;
    const auto line = fmt::format("{}{} = {}", commented_out ? "# " : "", row.key,
                                  row.value.kind == value_kind::toggle ? text : quote(text));
    const auto origin = from.find(row.key);
    result +=
        fmt::format("{:<38}  # {}\n", line, origin == from.end() ? "default" : origin->second);
  }
  return result + render_rules(values.rules);
}

}  // namespace loopserve::config
