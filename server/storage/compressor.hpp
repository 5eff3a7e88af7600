#pragma once

#include <map>
#include <memory>
#include <string>

#include <loopserve/loop.hpp>

#include "server/base/waiting_room.hpp"
#include "server/http/negotiation.hpp"
#include "server/storage/cache.hpp"

namespace loopserve::storage {

/// Compresses files on the pool, once for each version, and keeps the results in the cache.
///
/// A result is an entry whose key names the version that it was made from, so it is never out of
/// date, only unused. One that is not a file says that the original does not gain.
class compressor {
 public:
  using result = std::shared_ptr<const entry>;

  compressor(loop& owner, cache& results, std::shared_ptr<budget> work_memory);
  compressor(const compressor&) = delete;
  compressor& operator=(const compressor&) = delete;
  ~compressor();

  /// Whether the file is of a size to gain, to fit the memory for this work, and to stay in the
  /// cache once compressed.
  bool takes(const entry& file, http::coding with) const;
  /// Null if it has not been made. Allocates nothing.
  result find(const entry& file, http::coding with);
  /// Null if too much is being compressed already. The ticket's result is null if that takes long.
  std::unique_ptr<ticket<result>> make(const result& file, http::coding with, waker& wake);

 private:
  class task;

  const std::string& key_of(const entry& file, http::coding with);
  void finish(task& ended);

  loop* loop_;
  cache* cache_;
  std::shared_ptr<budget> work_memory_;
  std::shared_ptr<budget> inputs_;
  std::string key_;
  std::map<std::string, std::shared_ptr<task>, std::less<>> tasks_;
};

}  // namespace loopserve::storage
