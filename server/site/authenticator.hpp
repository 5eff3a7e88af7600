#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>

#include <loopserve/loop.hpp>

#include "server/base/waiting_room.hpp"
#include "server/http/proxies.hpp"
#include "server/site/rules.hpp"
#include "server/storage/budget.hpp"

namespace loopserve::site {

/// Checks passwords on the pool, and remembers the verdicts.
///
/// Only one check is ever on the pool, at low priority, so a flood of wrong passwords delays other
/// first logins and nothing else. One client can hold only a few of the places in the line.
class authenticator {
 public:
  authenticator(loop& owner, std::shared_ptr<storage::budget> work_memory,
                std::vector<http::network> trusted_proxies);
  authenticator(const authenticator&) = delete;
  authenticator& operator=(const authenticator&) = delete;
  ~authenticator();

  /// Forgets every verdict, unless the passwords are the same.
  void use(std::shared_ptr<const rules> in_force);

  /// Null if the credentials have not been checked. Allocates nothing.
  std::optional<bool> recall(std::string_view authorization) const;
  /// Null if the line is full.
  std::unique_ptr<ticket<bool>> check(const http::request& asked, waker& wake);

 private:
  class attempt;

  struct memory {
    void clear();

    storage::share bytes;
    boost::unordered_flat_map<std::size_t, std::string> verdicts;
  };

  void remember(memory& known, const std::string& authorization) const;
  void start_next();
  void finish(attempt& ended);

  loop* loop_;
  std::shared_ptr<storage::budget> work_memory_;
  std::vector<http::network> trusted_proxies_;
  std::shared_ptr<const rules> rules_;
  // Apart, so that wrong passwords cannot push out the right ones.
  memory right_;
  memory wrong_;
  std::deque<std::shared_ptr<attempt>> line_;  // the first is on the pool
};

}  // namespace loopserve::site
