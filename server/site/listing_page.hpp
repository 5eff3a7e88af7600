#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/storage/folder_scan.hpp"

namespace loopserve::site {

/// How a request wants a folder shown.
struct listing_view {
  enum class column { name, size, modified };

  /// From Accept, and the query's `sort` and `order`.
  listing_view(std::string shown_path, bool top, std::string_view accept, std::string_view query);

  std::string path;  ///< as the client knows it, with both slashes
  bool is_top;
  bool json;
  column sort = column::name;
  bool descending = false;

  std::string_view media_type() const {
    return json ? "application/json" : "text/html; charset=utf-8";
  }
};

/// Sorts the items, folders first, and writes the page.
std::string render_listing(const listing_view& view, std::vector<storage::folder_item>& items);

}  // namespace loopserve::site
