#include "server/site/site.hpp"

#include "server/http/conditions.hpp"
#include "server/http/target.hpp"
#include "server/site/cors.hpp"
#include "server/site/listing_page.hpp"
#include "server/site/refusals.hpp"

namespace loopserve::site {
namespace {

using storage::entry_kind;
using storage::need;

bool is_file(const storage::answer& answer) {
  return answer.found && answer.found->kind == entry_kind::file;
}

/// Whether a request is for a page, rather than for something that a page uses.
bool is_navigation(const http::request& asked, std::string_view path, const rules& in_force) {
  const std::string type = http::media_type_of(path, in_force.types);
  if (type != http::unknown_media_type && !type.starts_with("text/html")) return false;
  const std::string_view mode = asked[http::field::fetch_mode];
  const std::string_view accept = asked[http::field::accept];
  if (mode == "navigate" || http::named_weight(accept, "text/html") != 0) return true;
  // Crawlers and curl do not say, so for them the name decides.
  const bool has_extension = path.substr(path.rfind('/') + 1).find('.') != std::string_view::npos;
  return mode.empty() && (accept.empty() || accept == "*/*") && !has_extension;
}

http::response listing_response(const http::request& asked, const listing_view& view,
                                const storage::listing& made) {
  const http::validators current{.etag = made.etag, .proven_from = http::date::max()};
  const http::precondition condition = http::evaluate_preconditions(asked, current);
  // A listing has no date, so If-Unmodified-Since says nothing about it.
  if (condition == http::precondition::failed && !asked[http::field::if_match].empty()) {
    return http::make_error(412, "the listing is not the version that the request names");
  }
  const bool unchanged = condition == http::precondition::not_modified;
  const http::header_list list{
      .general = {{"ETag", made.etag}, {"Cache-Control", "no-cache"}, {"Vary", "Accept"}},
      .content = {{"Content-Type", std::string{view.media_type()}},
                  {"X-Content-Type-Options", "nosniff"},
                  {"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"}}};
  return {.status = unchanged ? 304U : 200U,
          .headers = std::make_shared<http::header_list>(list),
          .bytes = unchanged ? http::shared_bytes{} : made.text};
}

}  // namespace

class site::waiting final : public http::pending_response {
 public:
  waiting(site& parent, findings known) : parent_{&parent}, known_{std::move(known)} {}

  std::optional<http::response> poll(const http::request& asked) override {
    attempt made = parent_->answer(asked, known_);
    if (made) made->time = time();
    return made;
  }

  http::storage_time time() const override { return known_.time(); }
  std::size_t memory() const override { return known_.memory(); }

 private:
  site* parent_;
  findings known_;
};

site::site(loop& owner, storage::store& files, rules in_force,
           std::vector<http::network> trusted_proxies)
    : files_{&files},
      authenticator_{owner, files.work_memory(), std::move(trusted_proxies)},
      responder_{files},
      not_found_{http::make_error(404, "there is no such file")} {
  use(std::move(in_force));
}

void site::use(rules in_force) {
  rules_ = std::make_shared<const rules>(std::move(in_force));
  authenticator_.use(rules_);
  responder_.use(rules_);
}

http::reply site::handle(const http::request& asked, waker& wake) {
  findings known{*files_, wake};
  if (attempt made = answer(asked, known)) return std::move(*made);
  return std::make_unique<waiting>(*this, std::move(known));
}

site::attempt site::answer(const http::request& asked, findings& known) {
  attempt made = route(asked, known);
  if (!made) return made;
  if (!made->headers->names_owner) dress(asked, *made);
  allow_origin(*rules_, asked, *made);
  return made;
}

void site::dress(const http::request& asked, http::response& made) {
  if (rules_->headers.empty() && rules_->cors_origins.empty()) return;
  std::string_view problem;
  const auto whole =
      http::checked_path::parse(http::split_target(asked.target).path, decoded_, problem);
  const auto path = whole ? whole->below(rules_->base) : std::nullopt;
  http::header_list list{.general = made.headers->general, .content = made.headers->content};
  apply_header_rules(rules_, path ? path->text() : "", caching::ours, list);
  made.headers = std::make_shared<http::header_list>(std::move(list));
}

site::attempt site::route(const http::request& asked, findings& known) {
  // A preflight carries no credentials.
  if (asked.method == http::method::options) return describe_options(*rules_, asked);
  if (!asked.only_reads()) return refuse_method(asked.method);
  if (attempt refusal; rules_->passwords && !admit(asked, known, refusal)) return refusal;

  const auto [encoded, query] = http::split_target(asked.target);
  std::string_view problem;
  const auto whole = http::checked_path::parse(encoded, decoded_, problem);
  if (!whole) return http::make_error(400, problem);
  const auto path = whole->below(rules_->base);
  if (!path) {
    const bool is_base = std::string{whole->text()} + '/' == rules_->base;
    return is_base ? redirect_to_folder(whole->text(), query) : http::share(not_found_);
  }
  if (!rules_->redirects.empty()) {
    if (attempt moved = find_redirect(*rules_, path->text(), query)) return moved;
  }
  if (!rules_->dotfiles && path->is_hidden()) {
    files_->report_hidden(path->text(),
                          "names that start with a dot are hidden without --dotfiles");
    return serve_not_found(asked, known);
  }
  return serve_path(asked, *path, known);
}

bool site::admit(const http::request& asked, findings& known, attempt& refusal) {
  std::optional<bool> verdict = authenticator_.recall(asked[http::field::authorization]);
  if (!verdict) {
    if (!known.password_check) known.password_check = authenticator_.check(asked, known.wake());
    if (!known.password_check) {
      refusal = http::make_unavailable("too many passwords are waiting to be checked");
      return false;
    }
    verdict = known.password_check->result();
  }
  if (verdict == false) refusal = ask_for_password();
  return verdict == true;
}

template <class Otherwise>
site::attempt site::serve_file_or(const http::request& asked, const http::checked_path& path,
                                  role why, findings& known, Otherwise otherwise) {
  std::optional<storage::answer> file = known.file(path, need::required);
  if (!file) return std::nullopt;
  if (!file->found) return explain_failure(file->failed);
  if (!is_file(*file)) return otherwise(file->found->kind);
  return responder_.respond(asked, path, std::move(*file), why, known);
}

site::attempt site::serve_path(const http::request& asked, const http::checked_path& path,
                               findings& known) {
  const http::checked_path named = path.names_folder() ? path.plus("index.html", derived_) : path;
  return serve_file_or(asked, named, role::itself, known,
                       [&](entry_kind kind) { return serve_other(asked, path, kind, known); });
}

site::attempt site::serve_other(const http::request& asked, const http::checked_path& path,
                                entry_kind kind, findings& known) {
  if (kind == entry_kind::forbidden) return refuse_unreadable();
  if (path.names_folder()) {
    return rules_->listing ? serve_listing(asked, path, known) : serve_absence(asked, path, known);
  }
  const auto as_named = [&](entry_kind /*of_page*/ = {}) -> attempt {
    if (kind != entry_kind::folder) return serve_absence(asked, path, known);
    return redirect_to_folder(rules_->base + std::string{path.text()},
                              http::split_target(asked.target).query);
  };
  if (!rules_->clean_urls) return as_named();
  // Before the redirect, since site generators put about.html beside a folder named about.
  return serve_file_or(asked, path.plus(".html", derived_), role::itself, known, as_named);
}

site::attempt site::serve_listing(const http::request& asked, const http::checked_path& path,
                                  findings& known) {
  const listing_view view{'/' + rules_->base + std::string{path.text()}, path.text().empty(),
                          asked[http::field::accept], http::split_target(asked.target).query};
  if (!known.listing) {
    const auto folder = known.file(path.without_final_slash(), need::required);
    if (!folder) return std::nullopt;
    if (!folder->found) return explain_failure(folder->failed);
    if (folder->found->kind != entry_kind::folder) return serve_absence(asked, path, known);
    const auto render = [view](auto& items) { return render_listing(view, items); };
    known.listing = files_->list(*folder->found, {rules_->dotfiles, render}, known.wake());
  }
  const std::optional<storage::listing>& made = known.listing->result();
  if (!made) return std::nullopt;
  if (made->failed != storage::failure::none) return explain_failure(made->failed);
  if (made->kind == entry_kind::forbidden) return refuse_unreadable();
  if (made->kind != entry_kind::folder) return serve_absence(asked, path, known);
  return listing_response(asked, view, *made);
}

site::attempt site::serve_absence(const http::request& asked, const http::checked_path& path,
                                  findings& known) {
  const auto not_found = [&](entry_kind /*of_index*/ = {}) {
    return serve_not_found(asked, known);
  };
  if (!rules_->spa || !is_navigation(asked, path.text(), *rules_)) return not_found();
  const http::checked_path index = http::checked_path::root().plus("index.html", derived_);
  return serve_file_or(asked, index, role::fallback, known, not_found);
}

site::attempt site::serve_not_found(const http::request& asked, findings& known) {
  const http::checked_path named = http::checked_path::root().plus("404.html", derived_);
  std::optional<storage::answer> page = known.file(named, need::probe);
  if (!page) return std::nullopt;
  if (!is_file(*page)) return http::share(not_found_);
  return responder_.respond(asked, named, std::move(*page), role::error_page, known);
}

}  // namespace loopserve::site
