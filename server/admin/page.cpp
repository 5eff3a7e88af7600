#include "server/admin/page.hpp"

#include <algorithm>
#include <array>

#include "server/http/media_type.hpp"

namespace loopserve::admin {
namespace {

struct embedded_file {
  std::string_view name;
  std::string_view content;
};

constexpr auto embedded_files = std::to_array<embedded_file>({
#include "page_files.inc"
});

// Paths and stacks are on the page, and a drill is one click: nothing else may load or frame it.
constexpr std::string_view page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace

std::optional<http::response> page_file(std::string_view path) {
  if (!path.starts_with('/')) return std::nullopt;
  const std::string_view wanted = path == "/" ? "index.html" : path.substr(1);
  const auto* file = std::ranges::find(embedded_files, wanted, &embedded_file::name);
  if (file == embedded_files.end()) return std::nullopt;
  return http::make_response(200, http::media_type_of(file->name), std::string{file->content},
                             {{"Content-Security-Policy", std::string{page_policy}}});
}

}  // namespace loopserve::admin
