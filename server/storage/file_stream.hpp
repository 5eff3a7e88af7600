#pragma once

#include <memory>

#include <loopserve/loop.hpp>

#include "server/base/waker.hpp"
#include "server/http/body.hpp"
#include "server/http/range.hpp"
#include "server/storage/admission.hpp"
#include "server/storage/incidents.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

struct stream_context {
  loop& events;
  incidents& trouble;
  duration disk_timeout;
};

/// The slices that the downloads from one mount are waiting for.
struct slice_queue {
  admission gate;
  std::size_t owed = 0;
};

/// A body that the pool takes from a file, a slice at a time; between slices it holds no thread.
std::unique_ptr<http::body_source> stream_file(const stream_context& context, slice_queue& queue,
                                               std::shared_ptr<const open_file> file,
                                               http::byte_range part, waker& wake);

}  // namespace loopserve::storage
