#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/site/authenticator.hpp"
#include "server/storage/store.hpp"

namespace loopserve::site {

/// What one request has asked of the pool so far.
///
/// A request is answered by straight-line code that asks for what it needs. If something is not at
/// hand, that code gives up, and runs again from the top when the request is woken; what it asked
/// for is then found here. So a request that the cache can answer keeps no state at all.
class findings {
 public:
  findings(storage::store& files, waker& wake) : files_{&files}, waker_{&wake} {}

  /// Each of these is empty while the request must wait.
  std::optional<storage::answer> file(const http::checked_path& path, storage::need how);
  /// Holds null if the file is better sent as it is.
  std::optional<storage::compressor::result> compressed(const storage::compressor::result& file,
                                                        http::coding with);

  std::unique_ptr<ticket<bool>> password_check;
  std::unique_ptr<storage::folder_read> listing;

  waker& wake() const { return *waker_; }
  http::storage_time time() const;
  /// Of the files that only this keeps in memory.
  std::size_t memory() const;

 private:
  struct asked_for {
    std::string path;
    storage::need how;
    std::unique_ptr<storage::lookup> lookup;
  };

  storage::store* files_;
  waker* waker_;
  std::vector<asked_for> lookups_;
  std::unique_ptr<ticket<storage::compressor::result>> compression_;
  storage::compressor::result compressing_;
  http::coding coding_{};
};

}  // namespace loopserve::site
