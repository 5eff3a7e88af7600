#include "server/site/file_response.hpp"

#include <fmt/format.h>

#include "server/http/conditions.hpp"
#include "server/http/media_type.hpp"
#include "server/http/range.hpp"

namespace loopserve::site {
namespace {

std::shared_ptr<const http::header_list> headers_for(const storage::entry& file) {
  std::string modified;
  http::format_date(file.validators.modified, modified);
  // Without `no-cache` a browser guesses how long its copy lasts, and misses the next release.
  return std::make_shared<http::header_list>(
      http::header_list{.general = {{"ETag", file.validators.etag},
                                    {"Last-Modified", std::move(modified)},
                                    {"Cache-Control", "no-cache"}},
                        .content = {{"Content-Type", std::string{http::media_type_of(file.path)}},
                                    {"Accept-Ranges", "bytes"},
                                    {"X-Content-Type-Options", "nosniff"}}});
}

http::range_selection wanted_part(const http::request& asked, const storage::entry& file) {
  const bool applies = http::range_is_current(asked[http::field::if_range], file.validators);
  return http::select_range(applies ? asked[http::field::range] : "", file.size);
}

}  // namespace

http::response file_response(const http::request& asked, std::shared_ptr<const storage::entry> file,
                             storage::store& files, waker& wake) {
  using selected = http::range_selection::kind;
  const http::precondition condition = http::evaluate_preconditions(asked, file->validators);
  const auto [what, part] = wanted_part(asked, *file);
  if (!file->headers) file->headers = headers_for(*file);

  http::response made;
  made.headers = file->headers;
  if (condition == http::precondition::not_modified) {
    made.status = 304;
  } else if (condition == http::precondition::failed) {
    made = http::make_error(412, "the file is not the version that the request names");
  } else if (what == selected::unsatisfiable) {
    made = http::make_error(416, "the range starts beyond the end of the file",
                            {{"Content-Range", fmt::format("bytes */{}", file->size)}});
  } else {
    if (what == selected::partial) {
      made.status = 206;
      made.add_extra("Content-Range", "bytes {}-{}/{}", part.offset, part.offset + part.length - 1,
                     file->size);
    }
    if (file->large) {
      made.stream = files.stream(*file, part, wake);
    } else {
      made.bytes.view = file->content().substr(part.offset, part.length);
      made.bytes.owner = std::move(file);
    }
  }
  return made;
}

}  // namespace loopserve::site
