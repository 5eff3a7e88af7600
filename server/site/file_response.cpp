#include "server/site/file_response.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/http/conditions.hpp"
#include "server/http/multipart.hpp"
#include "server/http/text.hpp"
#include "server/site/refusals.hpp"

namespace loopserve::site {
namespace {

/// Some compressors copy the original's time, but only to the second.
bool is_older(const storage::entry& copy, const storage::entry& original) {
  const storage::file_time made = copy.status.modified;
  const bool whole_seconds = made == std::chrono::floor<std::chrono::seconds>(made);
  return made < (whole_seconds ? std::chrono::floor<std::chrono::seconds>(original.status.modified)
                               : original.status.modified);
}

/// The list, the transports' encodings of it, and the allocator's share.
std::uint32_t memory_of(const http::header_list& list) {
  std::size_t bytes = sizeof list + 128;
  for (const auto* part : {&list.general, &list.content}) {
    bytes += part->capacity() * sizeof(http::header);
    for (const http::header& each : *part) bytes += each.name.size() + 2 * each.value.size() + 16;
  }
  return static_cast<std::uint32_t>(bytes);
}

}  // namespace

void file_responder::use(std::shared_ptr<const rules> in_force) {
  rules_ = std::move(in_force);
  ++version_;
}

std::optional<http::response> file_responder::respond(const http::request& asked,
                                                      const http::checked_path& path,
                                                      storage::answer file, role why,
                                                      findings& known) {
  std::optional<http::response> made;
  const storage::entry& original = *file.found;
  const storage::presentation* shown = &present(original, original, why, std::nullopt);
  file_ptr body;
  // A range is always of the file itself, since a client cannot decode part of an encoded one.
  if (shown->negotiated && !asked[http::field::accept_encoding].empty() &&
      asked[http::field::range].empty()) {
    std::optional<encoded> chosen = choose_encoding(asked, path, file.found, known);
    if (!chosen) return made;
    body = std::move(chosen->body);
    if (body) shown = &present(original, *body, why, chosen->with);
  }
  if (!body) body = std::move(file.found);

  made.emplace();
  made->headers = shown->headers;
  const file_ptr large = body->large ? body : nullptr;
  const auto condition = why == role::error_page
                             ? http::precondition::proceed
                             : http::evaluate_preconditions(asked, body->validators);
  if (condition == http::precondition::not_modified) {
    made->status = 304;
  } else if (condition == http::precondition::failed) {
    made = http::make_error(412, "the file is not the version that the request names");
  } else if (why == role::error_page || asked[http::field::range].empty()) {
    const std::uint64_t size = body->size;
    made->status = why == role::error_page ? 404 : 200;
    attach(std::move(body), {0, size}, known.wake(), *made);
  } else {
    attach_ranges(asked, std::move(body), known.wake(), *made);
  }
  if (large && made->content_length() >= http::costly_body && asked.method == http::method::get &&
      !files_->admits_download(*large)) {
    made = explain_failure(storage::failure::overloaded);
  }
  if (file.stale_for) made->add_extra("Age", "{}", file.stale_for->count());
  return made;
}

std::optional<file_responder::encoded> file_responder::choose_encoding(
    const http::request& asked, const http::checked_path& path, const file_ptr& file,
    findings& known) {
  // Given time, brotli makes the smallest files.
  constexpr std::array precompressed{http::coding::brotli, http::coding::zstd, http::coding::gzip};
  const http::accepted_codings accepted{asked[http::field::accept_encoding]};

  for (unsigned weight = accepted.best_below(1001); weight != 0;
       weight = accepted.best_below(weight)) {
    bool waiting = false;
    for (const http::coding with : precompressed) {
      if (accepted.weight(with) != weight || file->lacks_copy(with)) continue;
      auto beside = known.file(path.plus(suffix_of(with), scratch_), storage::need::probe);
      waiting = waiting || !beside;
      if (!beside || !beside->found) continue;
      if (beside->found->kind != storage::entry_kind::file) {
        files_->note_absent_copy(*file, with, *beside->found);
      } else if (!is_older(*beside->found, *file)) {
        if (waiting) break;
        return encoded{std::move(beside->found), with};
      }
    }
    if (waiting) return std::nullopt;

    const auto with = std::ranges::find_if(http::all_codings, [&](http::coding each) {
      return accepted.weight(each) == weight && files_->compressed().takes(*file, each);
    });
    if (with == http::all_codings.end()) continue;
    auto made = known.compressed(file, *with);
    if (!made) return std::nullopt;
    return encoded{std::move(*made), *with};
  }
  return encoded{};
}

const storage::presentation& file_responder::present(const storage::entry& file,
                                                     const storage::entry& body, role why,
                                                     std::optional<http::coding> with) {
  const auto use = static_cast<std::uint8_t>(2 * static_cast<unsigned>(why) + (with ? 1 : 0));
  storage::presentation* kept = &body.plain;
  if (use != 0) {
    const auto found = std::ranges::find(body.other_uses, use, &storage::presentation::use);
    kept = found != body.other_uses.end() ? &*found : &body.other_uses.emplace_back();
  }
  if (kept->rules_version == version_) return *kept;

  const std::uint32_t before = kept->headers ? memory_of(*kept->headers) : 0;
  kept->headers =
      std::make_shared<http::header_list>(make_headers(file, body, why, with, kept->negotiated));
  kept->rules_version = version_;
  kept->use = use;
  files_->charge(body, std::max(memory_of(*kept->headers), before) - before);
  return *kept;
}

http::header_list file_responder::make_headers(const storage::entry& file,
                                               const storage::entry& body, role why,
                                               std::optional<http::coding> with,
                                               bool& negotiated) const {
  std::string type = http::media_type_of(file.path, rules_->types);
  negotiated = rules_->compression && http::is_compressible(type);

  // Sized for the usual case and filled by moving, since this is a good part of a miss's cost.
  http::header_list list;
  list.general.reserve(negotiated ? 4 : 3);
  list.content.reserve(3);
  list.content.push_back({"Content-Type", std::move(type)});
  list.content.push_back({"X-Content-Type-Options", "nosniff"});
  if (why == role::error_page) {
    list.general.push_back({"Cache-Control", "no-store"});
  } else {
    list.general.push_back({"ETag", body.validators.etag});
    list.general.push_back({"Last-Modified", {}});
    http::format_date(body.validators.modified, list.general.back().value);
    // Without `no-cache` a browser guesses how long its copy lasts, and misses the next release.
    list.general.push_back({"Cache-Control", "no-cache"});
    if (!with) list.content.push_back({"Accept-Ranges", "bytes"});
  }
  if (with) list.content.push_back({"Content-Encoding", std::string{to_string(*with)}});
  if (negotiated) list.general.push_back({"Vary", "Accept-Encoding"});
  if (why == role::fallback) list.general.push_back({"Vary", "Accept, Sec-Fetch-Mode"});
  apply_header_rules(rules_, file.path, why == role::itself ? caching::by_rules : caching::ours,
                     list);
  list.general.shrink_to_fit();
  list.content.shrink_to_fit();
  return list;
}

void file_responder::attach_ranges(const http::request& asked, file_ptr body, waker& wake,
                                   http::response& made) {
  using kind = http::range_selection::kind;
  const std::uint64_t size = body->size;
  const bool current = http::range_is_current(asked[http::field::if_range], body->validators);
  const auto ranges = http::select_ranges(current ? asked[http::field::range] : "", size);
  if (ranges.too_many) made.reached = http::limit::ranges;
  if (ranges.what == kind::whole) return attach(std::move(body), {0, size}, wake, made);
  if (ranges.what == kind::unsatisfiable) {
    made = http::make_error(416, "the range starts beyond the end of the file",
                            {{"Content-Range", fmt::format("bytes */{}", size)}});
    return;
  }
  made.status = 206;
  if (ranges.parts.size() > 1) return attach_parts(ranges, body, wake, made);
  const http::byte_range part = ranges.parts.front();
  made.add_extra("Content-Range", http::content_range_format, part.offset, part.end() - 1, size);
  attach(std::move(body), part, wake, made);
}

void file_responder::attach(file_ptr body, http::byte_range part, waker& wake,
                            http::response& made) {
  if (body->large) {
    made.stream = files_->stream(*body, part, wake);
  } else {
    made.bytes.view = body->content().substr(part.offset, part.length);
    made.bytes.owner_size = body->size;
    made.bytes.owner = std::move(body);
  }
}

void file_responder::attach_parts(const http::range_selection& ranges, const file_ptr& body,
                                  waker& wake, http::response& made) {
  // A file cannot well contain its own hash, so the ETag makes a safe boundary.
  const std::string& etag = body->validators.etag;
  http::multipart_options options{.boundary = etag.substr(1, etag.size() - 2),
                                  .file_size = body->size};
  http::header_list list{.general = made.headers->general, .names_owner = rules_};
  for (const http::header& each : made.headers->content) {
    if (http::equals_lowercase(each.name, "content-type")) {
      options.media_type = each.value;
    } else {
      list.content.push_back(each);
    }
  }
  list.content.push_back({"Content-Type", "multipart/byteranges; boundary=" + options.boundary});
  if (!body->large) options.in_memory = {body, body->content()};
  options.open = [files = files_, body, &wake](http::byte_range part) {
    return files->stream(*body, part, wake);
  };
  made.stream =
      http::make_multipart({ranges.parts.data(), ranges.parts.size()}, std::move(options));
  made.headers = std::make_shared<http::header_list>(std::move(list));
}

}  // namespace loopserve::site
