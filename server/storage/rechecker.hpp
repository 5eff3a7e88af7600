#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <loopserve/loop.hpp>
#include <loopserve/status.hpp>

#include "server/storage/entry.hpp"

namespace loopserve::storage {

/// How long an entry is served after storage last confirmed it. Under the promised second.
inline constexpr std::chrono::milliseconds trust_period{900};

/// Confirms the entries that are in use with one `stat` each, in batches, before their trust runs
/// out. So changes that the kernel does not announce are seen, and no request waits for that.
class rechecker {
 public:
  class listener {
   public:
    /// `stat` disagrees with the entry if `known_changed`; otherwise it could not settle the
    /// matter.
    virtual void on_doubt(const std::shared_ptr<entry>& doubted, bool known_changed) = 0;
    /// The entry has not been used for a while, and is not rechecked until it is followed again.
    virtual void on_unused(entry& unused) = 0;
    /// The directory that a batch found at the root's path.
    virtual void on_root(const file_status& root) = 0;

   protected:
    ~listener() = default;
  };

  rechecker(loop& owner, std::string root, listener& told);
  rechecker(const rechecker&) = delete;
  rechecker& operator=(const rechecker&) = delete;
  ~rechecker();

  /// For as long as the entry is cached and used.
  void follow(const std::shared_ptr<entry>& followed);

 private:
  class batch;
  using entries = std::vector<std::shared_ptr<entry>>;

  void tick();
  void submit(const entries& due);
  void submit(std::shared_ptr<batch> work);
  void put_off(const std::shared_ptr<entry>& unchecked);
  void finish(batch& work);

  loop* loop_;
  std::string root_;
  listener* listener_;
  timer ticker_;
  std::array<std::vector<std::weak_ptr<entry>>, 8> wheel_;
  std::size_t hand_ = 0;
  /// By queue: as many entries as its storage has lately confirmed in a few milliseconds.
  std::array<std::size_t, pool_status::max_queues> batch_size_{};
  std::array<std::size_t, pool_status::max_queues> batches_out_{};
};

}  // namespace loopserve::storage
