#pragma once

#include <memory>

#include <loopserve/detail/unique_fd.hpp>
#include <loopserve/loop.hpp>

#include "server/transport/stream.hpp"

namespace loopserve::transport {

/// Takes over a non-blocking socket. Throws std::system_error if the loop cannot watch it.
std::unique_ptr<stream> make_tcp_stream(loop& owner, unique_fd socket);

}  // namespace loopserve::transport
