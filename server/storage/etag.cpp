#include "server/storage/etag.hpp"

#include <array>
#include <random>

#include <fmt/compile.h>
#include <xxhash.h>

namespace loopserve::storage {
namespace {

std::string etag_of(std::uint64_t size, std::uint64_t hash) {
  return fmt::format(FMT_COMPILE("\"{:x}-{:016x}\""), size, hash);
}

}  // namespace

std::string content_etag(std::string_view bytes) {
  return etag_of(bytes.size(), XXH3_64bits(bytes.data(), bytes.size()));
}

std::string etag_of_large(const open_file& file, const mount& found_on) {
  const auto ticks = [](file_time time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  };
  const std::array facts{ticks(file.opened.modified), ticks(file.opened.changed), file.samples,
                         found_on.has_stable_inodes() ? file.opened.inode : 0};
  // While the same facts could yet describe other bytes, the tag must never match again.
  const std::uint64_t seed = file.unsettled ? std::random_device{}() + std::uint64_t{1} : 0;
  return etag_of(file.opened.size, XXH3_64bits_withSeed(facts.data(), sizeof facts, seed));
}

}  // namespace loopserve::storage
