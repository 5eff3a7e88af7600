#include "server/storage/date_history.hpp"

#include <algorithm>

#include <xxhash.h>

namespace loopserve::storage {

void date_history::judge(std::string_view path, http::validators& version, http::date now) {
  // Nix, Bazel, ko and buildpacks stamp every file with 1970 or 1980.
  constexpr std::chrono::sys_days first_real_date{std::chrono::year{1981} / 1 / 1};
  const bool made_up = version.modified < first_real_date;
  const bool in_future = version.modified > now + std::chrono::seconds{1};
  if (made_up || in_future) version.modified = std::clamp(version.modified, http::date{}, now);

  const auto seconds = [](http::date date) {
    return static_cast<std::uint32_t>(date.time_since_epoch().count());
  };
  const std::uint64_t hash = XXH3_64bits(path.data(), path.size());
  const auto path_tag = static_cast<std::uint32_t>(hash >> 32U);
  const auto content_tag = XXH32(version.etag.data(), version.etag.size(), 0);
  record& seen = records_[hash % records_.size()];
  if (seen.path_tag == path_tag && seen.content_tag != content_tag &&
      seconds(version.modified) <= seen.latest_date) {
    seen.proven_from = std::max(seconds(now), seen.latest_date) + 1;
  }
  seen = {path_tag, content_tag,
          seconds(in_future ? now + std::chrono::seconds{1} : version.modified), seen.proven_from};
  version.proven_from =
      std::max(version.modified, http::date{std::chrono::seconds{seen.proven_from}});
  if (made_up || in_future) version.proven_from = http::date::max();
}

}  // namespace loopserve::storage
