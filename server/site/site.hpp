#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/http/handler.hpp"
#include "server/site/authenticator.hpp"
#include "server/site/file_response.hpp"
#include "server/site/findings.hpp"
#include "server/site/rules.hpp"
#include "server/storage/store.hpp"

namespace loopserve::site {

/// Answers requests with the files of a store.
class site final : public http::handler {
 public:
  site(loop& owner, storage::store& files, rules in_force,
       std::vector<http::network> trusted_proxies = {});

  /// Applies from the next answer on, to requests that are waiting too.
  void use(rules in_force);

  void begin_answers() override { files_->drain_changes(); }
  http::reply handle(const http::request& asked, waker& wake) override;

 private:
  class waiting;
  /// Empty while the request must wait; see `findings`.
  using attempt = std::optional<http::response>;

  attempt answer(const http::request& asked, findings& known);
  attempt route(const http::request& asked, findings& known);
  /// If something else is at the path, or nothing, `otherwise` is given its kind.
  template <class Otherwise>
  attempt serve_file_or(const http::request& asked, const http::checked_path& path, role why,
                        findings& known, Otherwise otherwise);
  attempt serve_path(const http::request& asked, const http::checked_path& path, findings& known);
  attempt serve_other(const http::request& asked, const http::checked_path& path,
                      storage::entry_kind kind, findings& known);
  attempt serve_listing(const http::request& asked, const http::checked_path& path,
                        findings& known);
  attempt serve_absence(const http::request& asked, const http::checked_path& path,
                        findings& known);
  attempt serve_not_found(const http::request& asked, findings& known);
  /// Returns whether the request may go on. If not, `refusal` is set unless it must wait.
  bool admit(const http::request& asked, findings& known, attempt& refusal);
  /// Gives a response that was made for one request the operator's headers.
  void dress(const http::request& asked, http::response& made);

  storage::store* files_;
  std::shared_ptr<const rules> rules_;
  authenticator authenticator_;
  file_responder responder_;
  http::response not_found_;
  std::string decoded_;
  std::string derived_;
};

}  // namespace loopserve::site
