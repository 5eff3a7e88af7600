#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/storage/file_stream.hpp"
#include "server/storage/folder_scan.hpp"
#include "server/storage/lookup.hpp"

namespace loopserve::storage {

struct listing_options {
  bool dotfiles = false;
  /// Runs on a pool thread, perhaps after the request is gone.
  std::function<std::string(std::vector<folder_item>&)> render;
};

struct listing {
  /// If there is no failure: whether the folder was there to be read.
  entry_kind kind = entry_kind::folder;
  failure failed = failure::none;
  http::shared_bytes text;
  std::string etag;
};

/// One request's listing of a folder. Listings are not cached, so each is fresh; those that are
/// being made or sent share a budget of memory. Destroying it cancels it.
class folder_read {
 public:
  folder_read(const stream_context& context, std::shared_ptr<volume> from, const entry& folder,
              listing_options options, waker& wake);
  folder_read(const folder_read&) = delete;
  folder_read& operator=(const folder_read&) = delete;
  ~folder_read();

  const std::optional<listing>& result() const { return result_; }
  http::storage_time time() const { return time_; }

 private:
  class scan_job;

  void stop();
  void conclude(listing result);

  stream_context context_;
  waker* waker_;
  queue_id queue_;
  std::shared_ptr<scan_job> job_;
  time_point submitted_;
  timer deadline_;
  http::storage_time time_;
  std::optional<listing> result_;
};

}  // namespace loopserve::storage
