#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace loopserve::http {

/// In the order in which we would rather compress.
enum class coding : std::uint8_t { zstd, brotli, gzip };
inline constexpr std::array all_codings{coding::zstd, coding::brotli, coding::gzip};

/// Its name in Content-Encoding.
std::string_view to_string(coding which);
/// What the name of a precompressed file ends in.
std::string_view suffix_of(coding which);

/// The weights of an Accept-Encoding header, in thousandths.
class accepted_codings {
 public:
  explicit accepted_codings(std::string_view header);

  /// Zero if the client refuses it, or would rather have the file as it is.
  unsigned weight(coding which) const { return weights_[static_cast<std::size_t>(which)]; }
  /// The highest weight that is below `limit`; zero if there is none.
  unsigned best_below(unsigned limit) const;

 private:
  std::array<unsigned, all_codings.size()> weights_{};
};

/// The weight that an Accept header gives a media type by name. Wildcards do not count.
unsigned named_weight(std::string_view accept, std::string_view lowercase_type);

}  // namespace loopserve::http
