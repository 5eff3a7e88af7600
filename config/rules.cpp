#include "config/rules.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "config/error.hpp"
#include "config/table.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

bool is_header_name(std::string_view name) {
  return !name.empty() && to_lower(name).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
}

bool is_header_value(std::string_view value) {
  constexpr std::size_t longest = 8192;
  return value.size() <= longest &&
         std::ranges::none_of(value, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

/// Those that say where a response ends, or which bytes it holds.
bool is_the_servers_own(std::string_view name) {
  constexpr auto own = std::to_array<std::string_view>(
      {"connection", "content-encoding", "content-length", "content-range", "date", "etag",
       "keep-alive", "last-modified", "proxy-connection", "te", "transfer-encoding", "upgrade"});
  return std::ranges::count(own, to_lower(name)) != 0;
}

bool has_registered_top_level(std::string_view media_type) {
  constexpr auto levels = std::to_array<std::string_view>(
      {"application/", "audio/", "font/", "image/", "message/", "model/", "text/", "video/"});
  return std::ranges::any_of(levels, [&](auto level) { return media_type.starts_with(level); });
}

/// Whether the rule would match the path that it leads to.
bool leads_to_itself(const redirect_rule& rule) {
  const std::string_view from = rule.from;
  const std::string_view to = std::string_view{rule.to}.substr(0, rule.to.find_first_of("?#"));
  if (to.starts_with("//")) return false;  // another host
  return from.ends_with('*') ? to.starts_with(from.substr(0, from.size() - 1)) : to == from;
}

class rules_reader {
 public:
  explicit rules_reader(const std::string& file) : file_{&file} {}

  const toml::array& tables(std::string_view key, const toml::node& node) const {
    const toml::array* list = node.as_array();
    if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
      refuse(node, fmt::format("{0} is a list of tables; start each with [[{0}]]", key));
    }
    return *list;
  }

  header_rule read_headers(const toml::table& table) const {
    header_rule rule;
    for (const auto& [key, node] : table) {
      check_not_a_setting(key, node);
      const std::string value = text_of(key, node);
      if (key == "path") {
        rule.glob = value;
      } else if (!is_header_name(key.str())) {
        refuse(node, quote(key.str()) + " is not a header name; use letters, digits and dashes");
      } else if (is_the_servers_own(key.str())) {
        refuse(node, fmt::format("{} is set by the server alone; remove it", key.str()));
      } else {
        rule.headers.emplace_back(key.str(), trim(value));
      }
    }
    if (!rule.glob.starts_with('/') && !rule.glob.starts_with('*')) {
      refuse(table, R"(a header rule needs a path that starts with / or *, such as path = "/*")");
    }
    return rule;
  }

  redirect_rule read_redirect(const toml::table& table) const {
    constexpr std::array statuses{301, 302, 303, 307, 308};
    redirect_rule rule;
    for (const auto& [key, node] : table) {
      if (key == "status") {
        if (std::ranges::count(statuses, node.value_or(0)) == 0) {
          refuse(node, "this is not a redirect's status; use 301, 302, 303, 307 or 308, unquoted");
        }
        rule.status = node.value_or(0U);
      } else if (key == "from" || key == "to") {
        (key == "from" ? rule.from : rule.to) = text_of(key, node);
      } else {
        check_not_a_setting(key, node);
        refuse(node, quote(key.str()) + " is not part of a redirect; use from, to and status");
      }
    }
    check_redirect(rule, table);
    return rule;
  }

  void read_types(const toml::node& node, site_rules& into) const {
    if (!node.is_table()) refuse(node, "types is a table; start it with [types]");
    for (const auto& [key, type] : *node.as_table()) {
      // Some extensions, such as .root and .config, have the name of a setting.
      if (!has_registered_top_level(type.value_or(""))) check_not_a_setting(key, type);
      const std::string value = text_of(key, type);
      const std::string extension = to_lower(key.str().substr(key.str().starts_with('.') ? 1 : 0));
      if (value.find('/') == std::string::npos ||
          extension.find_first_of("./") != std::string::npos) {
        refuse(type, R"(write one extension and its media type, such as md = "text/plain")");
      }
      into.types[extension] = value;
    }
  }

 private:
  [[noreturn]] void refuse(const toml::node& where, std::string_view why) const {
    throw error{fmt::format("{}:{}: {}", *file_, where.source().begin.line, why)};
  }

  // In TOML a key belongs to the table above it, which surprises those who append a setting.
  void check_not_a_setting(const toml::key& key, const toml::node& node) const {
    if (find_setting(key.str()) == nullptr) return;
    refuse(node, fmt::format("{} is a setting, but stands in a table; move it above the first "
                             "line in brackets",
                             key.str()));
  }

  std::string text_of(const toml::key& key, const toml::node& node) const {
    if (!node.is_string() || !is_header_value(node.as_string()->get())) {
      refuse(node, fmt::format("{} needs one line of text, in quotes", quote(key.str())));
    }
    return node.as_string()->get();
  }

  void check_redirect(const redirect_rule& rule, const toml::table& table) const {
    const auto star_is_last = [](std::string_view text) {
      const std::size_t star = text.find('*');
      return star == std::string_view::npos || (star == text.size() - 1 && text.ends_with("/*"));
    };
    if (!rule.from.starts_with('/'))
      refuse(table, R"(a redirect needs a path, such as from = "/old")");
    if (!rule.to.starts_with('/') && rule.to.find("://") == std::string::npos) {
      refuse(table, R"(a redirect needs a path or a URL, such as to = "/new")");
    }
    if (!star_is_last(rule.from) || !star_is_last(rule.to) || rule.to.ends_with("//*") ||
        (rule.to.ends_with('*') && !rule.from.ends_with('*'))) {
      refuse(table, R"(a star can only be the last segment, as in from = "/old/*", to = "/new/*")");
    }
    if (rule.to.find(' ') != std::string::npos) refuse(table, "to is a URL; write a space as %20");
    if (leads_to_itself(rule)) {
      refuse(table, "the redirect matches its own target, so it would never end; narrow its from");
    }
  }

  const std::string* file_;
};

}  // namespace

bool read_rules(std::string_view key, const toml::node& node, const std::string& file,
                site_rules& into) {
  const rules_reader reader{file};
  if (key == "headers") {
    for (const toml::node& each : reader.tables(key, node)) {
      into.headers.push_back(reader.read_headers(*each.as_table()));
    }
  } else if (key == "redirects") {
    for (const toml::node& each : reader.tables(key, node)) {
      into.redirects.push_back(reader.read_redirect(*each.as_table()));
    }
  } else if (key == "types") {
    reader.read_types(node, into);
  } else {
    return false;
  }
  return true;
}

}  // namespace loopserve::config
