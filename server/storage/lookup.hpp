#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include <boost/intrusive/list.hpp>

#include <loopserve/timer.hpp>

#include "server/base/waker.hpp"
#include "server/storage/entry.hpp"

namespace loopserve::storage {

class store;
struct shared_load;

enum class failure : std::uint8_t { none, timeout, queue_full, out_of_resources, no_root, io };

struct answer {
  /// Null unless `failed` is none.
  std::shared_ptr<const entry> found;
  failure failed = failure::none;
  /// If storage did not answer, and `found` is the last confirmed copy: how old that is.
  std::optional<std::chrono::seconds> stale_for;
};

/// One request's wait for storage. Destroying it withdraws the request.
class lookup : public boost::intrusive::list_base_hook<> {
 public:
  lookup(store& owner, waker& wake) : store_{&owner}, waker_{&wake} {}
  lookup(const lookup&) = delete;
  lookup& operator=(const lookup&) = delete;
  ~lookup();

  /// Empty until there is one, which may be at once.
  std::optional<answer>& result() { return result_; }
  http::storage_time time() const;

 private:
  friend class store;

  store* store_;
  waker* waker_;
  shared_load* load_ = nullptr;
  moment arrived_ = 0;
  time_point accounted_until_;
  http::storage_time time_;
  std::shared_ptr<entry> last_copy_;
  timer deadline_;
  timer patience_;
  std::optional<answer> result_;
};

}  // namespace loopserve::storage
