#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/site/findings.hpp"
#include "server/site/rules.hpp"

namespace loopserve::site {

/// Why a file is sent.
enum class role : std::uint8_t {
  itself,
  fallback,    ///< the single-page app's index, for a path that has no file
  error_page,  ///< the site's 404.html
};

/// Turns a file into a response: chooses its encoding, then judges the conditions and the range.
class file_responder {
 public:
  explicit file_responder(storage::store& files) : files_{&files} {}

  void use(std::shared_ptr<const rules> in_force);

  /// Empty while the request must wait. `path` is where `file` was found.
  std::optional<http::response> respond(const http::request& asked, const http::checked_path& path,
                                        storage::answer file, role why, findings& known);

 private:
  using file_ptr = std::shared_ptr<const storage::entry>;

  /// The bytes to send for a file.
  struct encoded {
    file_ptr body;  ///< null for the file itself
    std::optional<http::coding> with;
  };

  std::optional<encoded> choose_encoding(const http::request& asked, const http::checked_path& path,
                                         const file_ptr& file, findings& known);
  const storage::presentation& present(const storage::entry& file, const storage::entry& body,
                                       role why, std::optional<http::coding> with);
  http::header_list make_headers(const storage::entry& file, const storage::entry& body, role why,
                                 std::optional<http::coding> with, bool& negotiated) const;
  void attach_ranges(const http::request& asked, file_ptr body, waker& wake, http::response& made);
  void attach(file_ptr body, http::byte_range part, waker& wake, http::response& made);
  void attach_parts(const http::range_selection& ranges, const file_ptr& body, waker& wake,
                    http::response& made);

  storage::store* files_;
  std::shared_ptr<const rules> rules_;
  std::uint32_t version_ = 0;
  std::string scratch_;
};

}  // namespace loopserve::site
