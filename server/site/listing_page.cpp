#include "server/site/listing_page.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/compile.h>

#include <loopserve/text.hpp>

#include "server/http/negotiation.hpp"
#include "server/http/target.hpp"
#include "server/http/text.hpp"

namespace loopserve::site {
namespace {

using storage::folder_item;
using column = listing_view::column;

constexpr std::array<std::string_view, 3> column_keys{"name", "size", "modified"};
constexpr std::array<std::string_view, 3> column_titles{"Name", "Size", "Modified (UTC)"};

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.25rem; overflow-wrap: anywhere }
table { width: 100%; border-collapse: collapse; table-layout: fixed }
th, td { padding: .3rem .5rem; text-align: right; border-bottom: 1px solid #8883 }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere; white-space: pre-wrap }
th:nth-child(2) { width: 5.5rem }
th:nth-child(3) { width: 10rem }
td + td { white-space: nowrap; font-variant-numeric: tabular-nums; opacity: .75 }
tr:hover td { background: #8881 }
a { text-decoration: none }
th a { color: inherit }
</style>
)";

/// Most names need no escaping of any kind, and are copied.
bool is_simple(std::string_view name) {
  return std::ranges::all_of(name, [](char c) {
    const char lower = http::to_lower(c);
    return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '.' || c == '-' ||
           c == '_';
  });
}

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : to_valid_utf8(text)) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'') {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += c;
    }
  }
  return escaped;
}

/// `pattern` takes the year, month, day, hour, minute and second.
template <class Pattern>
void append_time(std::string& out, const Pattern& pattern, http::date when) {
  const auto midnight = std::chrono::floor<std::chrono::days>(when);
  const std::chrono::year_month_day day{midnight};
  const std::chrono::hh_mm_ss time{when - midnight};
  std::array<char, 64> text;
  out.append(text.data(),
             fmt::format_to(text.data(), pattern, int{day.year()}, unsigned{day.month()},
                            unsigned{day.day()}, time.hours().count(), time.minutes().count(),
                            time.seconds().count()));
}

void append_size(std::string& out, std::uint64_t bytes) {
  constexpr std::array<std::string_view, 6> units{" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  if (bytes < 1024) {
    out.append(fmt::format_int{bytes}.c_str()).append(" B");
    return;
  }
  std::size_t unit = 0;
  constexpr std::uint64_t rounds_to_next_unit = 1024 * 1024 - 51;
  for (; bytes >= rounds_to_next_unit; bytes /= 1024) ++unit;
  const std::uint64_t tenths = (bytes * 10 + 512) / 1024;
  out.append(fmt::format_int{tenths / 10}.c_str())
      .append({'.', static_cast<char>('0' + tenths % 10)});
  out.append(units[unit]);
}

void append_html_row(std::string& out, const folder_item& item) {
  const bool simple = is_simple(item.name);
  const std::string_view slash = item.is_folder ? "/" : "";
  out.append("<tr><td><a href=\"");
  simple ? out.append(item.name) : out.append(http::encode_path(item.name));
  out.append(slash).append("\">");
  simple ? out.append(item.name) : out.append(html_text(item.name));
  out.append(slash).append("</a><td>");
  if (!item.is_folder) append_size(out, item.size);
  out.append("<td>");
  if (item.modified) {
    append_time(out, FMT_COMPILE("{:04}-{:02}-{:02} {:02}:{:02}"), *item.modified);
  }
  out += '\n';
}

void append_html(std::string& out, const listing_view& view,
                 const std::vector<folder_item>& items) {
  out += page_start;
  out += fmt::format("<title>Index of {0}</title>\n<h1>Index of {0}</h1>\n<table>\n<tr>",
                     html_text(view.path));
  for (std::size_t each = 0; each < column_keys.size(); ++each) {
    const bool sorted = static_cast<column>(each) == view.sort;
    const std::string_view arrow = view.descending ? " ↓" : " ↑";
    out += fmt::format(R"(<th><a href="?sort={}&amp;order={}" rel="nofollow">{}{}</a>)",
                       column_keys[each], sorted && !view.descending ? "desc" : "asc",
                       column_titles[each], sorted ? arrow : "");
  }
  out += view.is_top ? "\n" : "\n<tr><td><a href=\"../\">../</a><td><td>\n";
  for (const folder_item& item : items) append_html_row(out, item);
  out += "</table>\n";
}

void append_json(std::string& out, const listing_view& view,
                 const std::vector<folder_item>& items) {
  out.append(R"({"path":)").append(to_json_string(view.path)).append(R"(,"entries":[)");
  for (const folder_item& item : items) {
    out.append(&item == items.data() ? "\n" : ",\n");
    out.append(R"({"name":)").append(to_json_string(item.name));
    out.append(R"(,"href":")").append(http::encode_path(item.name));
    out.append(item.is_folder ? R"(/","type":"folder")" : R"(","type":"file","size":)");
    if (!item.is_folder) out.append(fmt::format_int{item.size}.c_str());
    if (item.modified) {
      append_time(out, FMT_COMPILE(R"(,"modified":"{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z")"),
                  *item.modified);
    }
    out += '}';
  }
  out += "\n]}\n";
}

void sort_items(const listing_view& view, std::vector<folder_item>& items) {
  const auto before = [&view](const folder_item& a, const folder_item& b) {
    if (view.sort == column::size && a.size != b.size) return a.size < b.size;
    if (view.sort == column::modified && a.modified != b.modified) return a.modified < b.modified;
    return a.name < b.name;
  };
  std::ranges::sort(items, [&](const folder_item& a, const folder_item& b) {
    if (a.is_folder != b.is_folder) return a.is_folder;
    return view.descending ? before(b, a) : before(a, b);
  });
}

}  // namespace

listing_view::listing_view(std::string shown_path, bool top, std::string_view accept,
                           std::string_view query)
    : path{std::move(shown_path)},
      is_top{top},
      json{http::named_weight(accept, "application/json") >
           http::named_weight(accept, "text/html")} {
  http::take_until(query, '?');
  while (!query.empty()) {
    const std::string_view parameter = http::take_until(query, '&');
    if (parameter == "sort=size") sort = column::size;
    if (parameter == "sort=modified") sort = column::modified;
    if (parameter == "order=desc") descending = true;
  }
}

std::string render_listing(const listing_view& view, std::vector<folder_item>& items) {
  sort_items(view, items);
  std::size_t expected = page_start.size() + 1024;
  for (const folder_item& item : items) expected += 90 + 2 * item.name.size();
  std::string out;
  out.reserve(expected);
  (view.json ? append_json : append_html)(out, view, items);
  return out;
}

}  // namespace loopserve::site
