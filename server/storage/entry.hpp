#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/intrusive/list_hook.hpp>

#include <loopserve/pool.hpp>
#include <loopserve/time.hpp>

#include "server/http/conditions.hpp"
#include "server/http/negotiation.hpp"
#include "server/http/response.hpp"
#include "server/storage/change_log.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

/// Files up to this size are read whole. It does not depend on any setting, because it decides how
/// the ETag is made, and replicas must agree on that.
inline constexpr std::uint64_t whole_file_limit = 256 * 1024;

enum class entry_kind : std::uint8_t {
  file,
  folder,
  missing,
  withheld,   ///< there, but never served: a FIFO, a device, a secret, a link out of the root
  forbidden,  ///< by its permissions
};

using unlinking_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using recheck_hook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// What the site made to serve a file one way, kept for as long as the file is.
struct presentation {
  std::shared_ptr<const http::header_list> headers;
  std::uint32_t rules_version = 0;
  std::uint8_t use = 0;
  bool negotiated = false;
};

/// What is at a path. The members that a cache hit needs come first.
struct entry : boost::intrusive::list_base_hook<> {
  entry_kind kind = entry_kind::missing;

  // The cache's, the catalog's and the rechecker's own.
  std::uint8_t uses = 0;
  bool proven_hot = false;
  /// A compressed result, which takes the longer to make again the larger it is.
  bool is_computed = false;
  /// Nothing would announce a write through a new hard link, so each use takes a `stat`.
  bool lacks_watch = false;
  /// Asked for often enough to be worth a watch, and checks in the background.
  bool in_demand = false;
  /// Of a missing file: whether the kernel would announce its making.
  bool is_announced = false;
  /// A bit for each coding whose precompressed copy is absent for as long as `rests_on` holds.
  std::uint8_t absent_copies = 0;
  mutable http::coding compressed_with{};
  queue_id queue{};
  moment holds_at = 0;
  time_point confirmed;
  time_point last_used;
  recheck_hook recheck;

  /// The site's own: for the file as it is, and for its other uses.
  mutable presentation plain;
  std::uint64_t size = 0;
  /// A file has its bytes here, or else is open in `large`.
  std::unique_ptr<char[]> bytes;
  std::shared_ptr<const open_file> large;
  std::string path;
  http::validators validators;

  /// The compressor's own: its latest result for this file.
  mutable std::weak_ptr<entry> compressed;
  file_status status;
  /// False if the file may have been written again without `status` showing it.
  bool settled = true;
  slot_list rests_on;
  mutable std::vector<presentation> other_uses;
  mutable std::uint32_t presentation_bytes = 0;  ///< see store::charge()

  std::string_view content() const { return {bytes.get(), size}; }
  static std::uint8_t bit_of(http::coding with) {
    return static_cast<std::uint8_t>(1U << static_cast<unsigned>(with));
  }
  bool lacks_copy(http::coding with) const { return (absent_copies & bit_of(with)) != 0; }
};

}  // namespace loopserve::storage
