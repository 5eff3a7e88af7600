#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include <boost/intrusive/list.hpp>

#include <loopserve/timer.hpp>

#include "server/base/waker.hpp"
#include "server/storage/entry.hpp"
#include "server/storage/failure.hpp"

namespace loopserve::storage {

class load_board;
struct shared_load;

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
  lookup(load_board& board, need how, waker& wake) : board_{&board}, waker_{&wake}, how_{how} {}
  lookup(const lookup&) = delete;
  lookup& operator=(const lookup&) = delete;
  ~lookup();

  /// Empty until there is one, which may be at once.
  std::optional<answer>& result() { return result_; }
  http::storage_time time() const;

 private:
  friend class load_board;

  bool is_counted() const { return how_ == need::required; }
  moment arrived() const { return arrived_; }
  void enter(shared_load& load);
  void set_deadlines();
  /// Concludes with the last confirmed copy, if there is one and it is not known to have changed.
  bool take_last_copy();
  void time_out();
  void conclude(answer result);
  /// Before the load's job is replaced.
  void account();
  shared_load& leave();

  load_board* board_;
  waker* waker_;
  need how_;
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
