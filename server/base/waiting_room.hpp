#pragma once

#include <memory>
#include <optional>

#include <boost/intrusive/list.hpp>

#include "server/base/waker.hpp"

namespace loopserve {

/// One request's wait for a result that several may share. Destroying it withdraws the request.
template <class Result>
class ticket : public boost::intrusive::list_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  explicit ticket(waker& wake) : waker_{&wake} {}

  const std::optional<Result>& result() const { return result_; }

  void conclude(Result result) {
    unlink();
    result_ = std::move(result);
    waker_->wake();
  }

 private:
  waker* waker_;
  std::optional<Result> result_;
};

/// The requests that wait for one result.
template <class Result>
class waiting_room {
 public:
  std::unique_ptr<ticket<Result>> join(waker& wake) {
    auto joined = std::make_unique<ticket<Result>>(wake);
    tickets_.push_back(*joined);
    return joined;
  }

  bool empty() const { return tickets_.empty(); }

  void conclude(const Result& result) {
    while (!tickets_.empty()) tickets_.front().conclude(result);
  }

 private:
  boost::intrusive::list<ticket<Result>, boost::intrusive::constant_time_size<false>> tickets_;
};

}  // namespace loopserve
