#pragma once

#include <memory>

#include <loopserve/loop.hpp>

#include "server/base/waker.hpp"
#include "server/http/body.hpp"
#include "server/http/range.hpp"
#include "server/storage/incidents.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

struct stream_context {
  loop& events;
  incidents& trouble;
  duration disk_timeout;
};

/// A body that the pool takes from a file, a slice at a time; between slices it holds no thread.
std::unique_ptr<http::body_source> stream_file(const stream_context& context,
                                               std::shared_ptr<const open_file> file,
                                               http::byte_range part, waker& wake);

}  // namespace loopserve::storage
