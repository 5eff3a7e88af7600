#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/http/exchange.hpp"
#include "tests/fuzz/common/fuzzing.hpp"

namespace loopserve::fuzz {

/// In an input, what comes before this is the client's, and what follows is the script.
inline constexpr std::string_view script_mark = "|||";

/// The header that the handler, and only the handler, puts in its responses. Its value is a hash of
/// the request.
inline constexpr std::string_view digest_header = "x-digest";

/// What the handler sends as a body of this size.
std::string_view body_of_size(std::size_t size);

struct transcript {
  struct exchange {
    http::method method;
    http::outcome result;
  };

  std::string output;
  std::vector<exchange> exchanges;
  /// Whether the script did more than delay and split: a reset, an early end, time or a drain.
  bool disturbed = false;
  /// Whether the server closed the connection while the client was taking nothing.
  bool closed_unread = false;
  /// Whether the output grew too large, so that the client gave up.
  bool too_long = false;
};

/// Has a new server serve one connection, to its end. Checks what holds for any protocol.
///
/// The target `/N` gets a body of N bytes. Words in the target vary the response: `late` waits for
/// storage, `stream` comes in pieces, `fail` breaks off and `same` is a 304.
///
/// Each step of the script is a letter and a byte N, followed by one turn of the loop:
///
///     s, S  send N bytes, or 64 N         t, T  let N times 10 ms pass, or N seconds
///     w, W  take N more bytes, or 64 N    b     have a backlog of 64 N bytes
///     r     let storage answer            e     end the input early
///     d     drain the server              x     reset the connection
///     a     abort every connection        c     have another client connect
///     m     hold N/250 of all memory      n     offer a window of 64 N bytes above the least
///
/// After that the client sends what is left, takes all that it is sent, and ends its input.
transcript converse(std::string_view client_bytes, input script, bool plain_http2);

}  // namespace loopserve::fuzz
