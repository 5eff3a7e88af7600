#pragma once

#include <string>

#include "server/http/handler.hpp"
#include "server/storage/store.hpp"

namespace loopserve::site {

/// Answers requests with the files of a store.
class site final : public http::handler {
 public:
  explicit site(storage::store& files);

  void begin_answers() override { files_->drain_changes(); }
  http::reply handle(const http::request& asked, waker& wake) override;

 private:
  class waiting;

  http::response respond(const http::request& asked, storage::answer answer, waker& wake);
  http::response respond(const http::request& asked, std::shared_ptr<const storage::entry> found,
                         waker& wake);

  storage::store* files_;
  std::string scratch_;
  http::response not_found_;
};

}  // namespace loopserve::site
