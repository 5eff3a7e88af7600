#pragma once

#include <array>
#include <chrono>
#include <memory>

#include <boost/intrusive/list.hpp>

#include <loopserve/loop.hpp>
#include <loopserve/status.hpp>

#include "server/storage/entry.hpp"
#include "server/storage/volume.hpp"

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
    virtual void on_doubt(entry& doubted, bool known_changed) = 0;
    /// The entry has not been used for a while, and is not rechecked until it is followed again.
    virtual void on_unused(entry& unused) = 0;
    /// The directory that a batch found at the root's path.
    virtual void on_root(const file_status& root) = 0;

   protected:
    ~listener() = default;
  };

  rechecker(loop& owner, std::shared_ptr<volume> files, listener& told);
  rechecker(const rechecker&) = delete;
  rechecker& operator=(const rechecker&) = delete;
  ~rechecker();

  /// For as long as the entry is cached and used.
  void follow(entry& followed);
  static bool follows(const entry& candidate) { return candidate.recheck.is_linked(); }
  /// For how long after its last use an entry is followed.
  static duration follows_for(const entry& followed);

 private:
  class batch;
  /// An entry leaves such a list by itself when it leaves the cache.
  using entries =
      boost::intrusive::list<entry,
                             boost::intrusive::member_hook<entry, recheck_hook, &entry::recheck>,
                             boost::intrusive::constant_time_size<false>>;

  struct mount_state {
    /// As many entries as its storage has lately confirmed in a few milliseconds.
    std::size_t batch_size = 1;
    std::size_t batches_out = 0;
    /// Whether it answers from the kernel's memory.
    bool quick = false;
    std::shared_ptr<batch> filling;
  };

  void tick();
  void add(entry& due);
  void submit_all();
  void submit(mount_state& mount);
  void finish(batch& work);

  loop* loop_;
  std::shared_ptr<volume> volume_;
  listener* listener_;
  timer ticker_;
  std::array<entries, 10> wheel_;
  std::size_t hand_ = 0;
  std::array<mount_state, pool_status::max_queues> mounts_;
};

}  // namespace loopserve::storage
