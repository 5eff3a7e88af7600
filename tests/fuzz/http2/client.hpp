#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tests/fuzz/common/fuzzing.hpp"

namespace loopserve::fuzz {

struct wire_frame {
  unsigned type = 0;
  unsigned flags = 0;
  std::uint32_t stream = 0;
  std::string_view payload;
};

/// Takes the next frame, unless it is incomplete. Shares nothing with the server's parser.
bool take_frame(input& bytes, wire_frame& next);

/// The preface, and then the frames that the records describe. Mutating frames directly would break
/// their lengths and never reach a limit. A record is a kind, flags, a stream, a size and a
/// payload, of which the first four are a byte each. The bits of the kind are:
///
///     0x0f  the frame's type
///     0x30  send it 1, 3, 110 or 1,200 times; as HEADERS or RST_STREAM, on successive streams
///     0x40  repeat the second half of the payload 300 times
///     0x80  instead of all that, the low bits count bytes that follow and are sent as they are
std::string client_bytes(input records);

/// The most that a client's frames allow the server to send, whenever each takes effect.
struct allowance {
  explicit allowance(std::string_view sent);

  std::uint64_t of_stream(std::uint32_t id) const;

  std::uint64_t connection = 65'535;
  std::uint64_t initial = 65'535;
  std::map<std::uint32_t, std::uint64_t> added;
  std::set<std::uint32_t> opened;
  /// Whether it resets a stream or changes the initial window, which races with responses.
  bool races = false;
};

}  // namespace loopserve::fuzz
