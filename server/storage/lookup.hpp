#pragma once

#include <cerrno>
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

enum class failure : std::uint8_t {
  none,
  timeout,
  queue_full,
  out_of_resources,
  no_root,
  too_large,
  io
};

inline failure failure_of(int error) {
  const bool ours = error == EMFILE || error == ENFILE || error == ENOMEM;
  return ours ? failure::out_of_resources : failure::io;
}

/// A probe asks for a file that the response can do without, such as a precompressed copy. It waits
/// only briefly, takes an unconfirmed absence for an answer, and is not counted.
enum class need : std::uint8_t { required, probe };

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
  lookup(store& owner, need how, waker& wake)
      : store_{&owner}, waker_{&wake}, counted_{how == need::required} {}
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
  bool counted_;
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
