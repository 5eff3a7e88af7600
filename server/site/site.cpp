#include "server/site/site.hpp"

#include "server/http/target.hpp"
#include "server/site/file_response.hpp"

namespace loopserve::site {
namespace {

http::response refuse_method(http::method method) {
  if (method == http::method::unknown) return http::make_error(501, "the method is not known");
  return http::make_error(405, "only GET and HEAD are served", {{"Allow", "GET, HEAD"}});
}

http::response explain_failure(storage::failure failure) {
  const auto unavailable = [](std::string_view why) {
    return http::make_error(503, why, {{"Retry-After", "2"}});
  };
  switch (failure) {
    case storage::failure::timeout:
      return unavailable("storage did not answer in time");
    case storage::failure::queue_full:
      return unavailable("too many requests are waiting for storage");
    case storage::failure::out_of_resources:
      return unavailable("the server is out of descriptors or memory");
    case storage::failure::no_root:
      return unavailable("the served directory is missing");
    default:
      return http::make_error(500, "storage reported an error");
  }
}

}  // namespace

class site::waiting final : public http::pending_response {
 public:
  waiting(site& parent, std::unique_ptr<storage::lookup> lookup, waker& wake)
      : parent_{&parent}, lookup_{std::move(lookup)}, waker_{&wake} {}

  std::optional<http::response> poll(const http::request& asked) override {
    if (!lookup_->result()) return std::nullopt;
    http::response answer = parent_->respond(asked, std::move(*lookup_->result()), *waker_);
    answer.time = time();
    return answer;
  }

  http::storage_time time() const override { return lookup_->time(); }

 private:
  site* parent_;
  std::unique_ptr<storage::lookup> lookup_;
  waker* waker_;
};

site::site(storage::store& files)
    : files_{&files}, not_found_{http::make_error(404, "there is no such file")} {}

http::reply site::handle(const http::request& asked, waker& wake) {
  if (!asked.only_reads()) return refuse_method(asked.method);

  std::string_view problem;
  auto path = http::checked_path::parse(http::split_target(asked.target).path, scratch_, problem);
  if (!path) return http::make_error(400, problem);
  if (path->is_hidden()) return http::share(not_found_);
  if (path->names_folder()) path = path->index(scratch_);

  if (auto found = files_->find(*path)) return respond(asked, std::move(found), wake);
  return std::make_unique<waiting>(*this, files_->look_up(*path, wake), wake);
}

http::response site::respond(const http::request& asked, storage::answer answer, waker& wake) {
  if (!answer.found) return explain_failure(answer.failed);
  http::response made = respond(asked, std::move(answer.found), wake);
  if (answer.stale_for) made.add_extra("Age", "{}", answer.stale_for->count());
  return made;
}

http::response site::respond(const http::request& asked,
                             std::shared_ptr<const storage::entry> found, waker& wake) {
  switch (found->kind) {
    case storage::entry_kind::file:
      return file_response(asked, std::move(found), *files_, wake);
    case storage::entry_kind::forbidden:
      return http::make_error(403, "the server may not read this file");
    case storage::entry_kind::folder:
      break;
    default:
      return http::share(not_found_);
  }
  const auto [path, query] = http::split_target(asked.target);
  if (path.ends_with('/')) return http::share(not_found_);  // its index.html is a folder
  return http::make_error(301, "this is a folder",
                          {{"Location", http::folder_location(found->path, query)}});
}

}  // namespace loopserve::site
