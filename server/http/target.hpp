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
  bool is_hidden() const;

  /// This with `suffix` appended, which must not add a dot segment.
  checked_path plus(std::string_view suffix, std::string& scratch) const;
  checked_path without_final_slash() const;
  /// What follows `folder`, which is empty or ends in a slash. Null if this is not below it.
  std::optional<checked_path> below(std::string_view folder) const {
    if (!text_.starts_with(folder)) return std::nullopt;
    return checked_path{text_.substr(folder.size()), may_be_hidden_};
  }
  static checked_path root() { return {"", false}; }

 private:
  checked_path(std::string_view text, bool may_be_hidden)
      : text_{text}, may_be_hidden_{may_be_hidden} {}

  std::string_view text_;
  bool may_be_hidden_;
};

/// Whether the dotfile rule hides a file of this name.
constexpr bool is_hidden_name(std::string_view name) {
  return name.starts_with('.') && name != ".well-known";
}

/// Percent-encodes all but letters, digits and `-._~/`, so the result is safe in a header, in HTML
/// and as a relative link.
std::string encode_path(std::string_view path);

}  // namespace loopserve::http
