#include "server/site/findings.hpp"

namespace loopserve::site {

std::optional<storage::answer> findings::file(const http::checked_path& path, storage::need how) {
  for (const asked_for& each : lookups_) {
    if (each.path == path.text() && each.how == how) return each.lookup->result();
  }
  if (auto found = files_->find(path, how)) return storage::answer{.found = std::move(found)};
  lookups_.push_back({std::string{path.text()}, how, files_->look_up(path, how, *waker_)});
  return lookups_.back().lookup->result();
}

std::optional<storage::compressor::result> findings::compressed(
    const storage::compressor::result& file, http::coding with) {
  storage::compressor::result made;
  if (compression_) {
    if (!compression_->result()) return std::nullopt;
    // The file may have changed meanwhile. The request does not wait a second time.
    if (compressing_->validators.etag == file->validators.etag && coding_ == with) {
      made = *compression_->result();
    }
  } else if (made = files_->compressed().find(*file, with); !made) {
    compression_ = files_->compressed().make(file, with, *waker_);
    compressing_ = file;
    coding_ = with;
    if (compression_) return std::nullopt;
  }
  return made && made->kind == storage::entry_kind::file ? std::move(made) : nullptr;
}

std::size_t findings::memory() const {
  const auto uncached = [](const storage::compressor::result& file) -> std::size_t {
    return file && file->bytes && !storage::cache::holds(*file) ? file->size : 0;
  };
  std::size_t total = uncached(compressing_);
  if (compression_ && compression_->result()) total += uncached(*compression_->result());
  for (const asked_for& each : lookups_) {
    if (const auto& answer = each.lookup->result()) total += uncached(answer->found);
  }
  return total;
}

http::storage_time findings::time() const {
  http::storage_time required = listing ? listing->time() : http::storage_time{};
  http::storage_time longest_probe;  // they run side by side
  for (const asked_for& each : lookups_) {
    const http::storage_time spent = each.lookup->time();
    if (each.how == storage::need::required) {
      required = required + spent;
    } else if (spent.total() > longest_probe.total()) {
      longest_probe = spent;
    }
  }
  return required + longest_probe;
}

}  // namespace loopserve::site
