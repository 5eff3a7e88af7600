#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/http/media_type.hpp"
#include "server/http/response.hpp"
#include "server/site/password_file.hpp"

namespace loopserve::site {

struct header_rule {
  std::string glob;
  /// An empty value removes the header.
  std::vector<std::pair<std::string, std::string>> headers;
};

struct redirect_rule {
  /// If `from` ends in `*`, so may `to`, and the rest of the path takes the star's place.
  std::string from;
  std::string to;
  unsigned status = 301;
};

/// How a site behaves. It is immutable, and replaced whole on a reload.
struct rules {
  /// Empty, or a folder with no leading slash, such as `docs/`.
  std::string base;
  bool listing = false;
  bool spa = false;
  bool clean_urls = false;
  bool dotfiles = false;
  bool compression = true;
  std::vector<std::string> cors_origins;
  std::vector<header_rule> headers;
  std::vector<redirect_rule> redirects;
  http::media_types types;
  std::optional<password_table> passwords;
};

/// Whether the operator's headers that allow caching apply to a response.
enum class caching : std::uint8_t { by_rules, ours };

/// Applies the header rules whose glob matches `/path`, in order, and adds what CORS always needs.
void apply_header_rules(const std::shared_ptr<const rules>& in_force, std::string_view path,
                        caching who, http::header_list& list);

/// The first redirect that matches `/path`.
std::optional<http::response> find_redirect(const rules& in_force, std::string_view path,
                                            std::string_view query);

/// A redirect to a path of this server, which no client can take for another host.
http::response redirect_to_folder(std::string_view path, std::string_view query);

}  // namespace loopserve::site
