#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace loopserve::http {

struct target_parts {
  std::string_view path;   ///< still encoded; without the scheme and authority of an absolute URL
  std::string_view query;  ///< with its `?`, or empty
};

target_parts split_target(std::string_view target);

/// A decoded path relative to the root, with no empty, `.` or `..` segment and no NUL.
/// It views the target, or the scratch string that it was made with.
class checked_path {
 public:
  /// Decodes once, then resolves dot segments. If that fails, `problem` says why.
  static std::optional<checked_path> parse(std::string_view encoded, std::string& scratch,
                                           std::string_view& problem);

  /// With no leading slash. Empty for the root; ends in a slash where the URL does.
  std::string_view text() const { return text_; }
  bool names_folder() const { return text_.empty() || text_.back() == '/'; }
  /// Whether a segment other than `.well-known` starts with a dot.
  bool is_hidden() const { return hidden_; }

  /// The index page of the folder that this names.
  checked_path index(std::string& scratch) const;

 private:
  checked_path(std::string_view text, bool hidden) : text_{text}, hidden_{hidden} {}

  std::string_view text_;
  bool hidden_;
};

/// Where to send a request for the folder at `path` that lacked the final slash. It has no host,
/// and cannot be read as having one.
std::string folder_location(std::string_view path, std::string_view query);

}  // namespace loopserve::http
