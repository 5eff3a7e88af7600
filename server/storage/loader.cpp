#include "server/storage/loader.hpp"

#include <fcntl.h>

#include "server/storage/etag.hpp"

namespace loopserve::storage {
namespace {

using namespace std::chrono_literals;

/// False if the file was changing each time that it was read.
bool read_whole(const unique_fd& fd, entry& file) {
  for (int attempt = 0; attempt < 3 && file.status.size <= whole_file_limit; ++attempt) {
    file.settled = file.status.time_to_settle() == 0ns;
    std::size_t size = file.status.size;
    auto bytes = std::make_unique_for_overwrite<char[]>(size);
    if (const int error = read_at(fd.get(), 0, bytes.get(), size)) throw os_error{error};

    const file_status before = std::exchange(file.status, status_of(fd));
    if (file.status == before && size == before.size) {
      file.size = size;
      file.validators.etag = content_etag({bytes.get(), size});
      file.bytes = std::move(bytes);
      return true;
    }
  }
  return false;
}

class loading {
 public:
  loading(volume& from, const load_request& request, load_progress& progress)
      : volume_{&from}, request_{&request}, progress_{&progress} {}

  load_result run() && {
    result_.mounts = volume_->mounts.current();
    if (confirm_without_walking()) return std::move(result_);
    try {
      const open_root root{volume_->root};
      result_.root_real_path = root.real_path;
      result_.root = identity_of(root.fd);
      find(root);
    } catch (const os_error& failure) {
      if (result_.root_real_path.empty()) {
        fail(load_result::kind::no_root, failure.code);
      } else {
        judge(failure.code);
      }
    }
    return std::move(result_);
  }

 private:
  bool confirm_without_walking() {
    if (request_->known_rests_on.empty()) return false;
    for (const change_slot slot : request_->known_rests_on) progress_->trail.add(slot);
    file_status now;
    const std::string whole = volume_->root + '/' + request_->path;
    if (read_status(AT_FDCWD, whole.c_str(), now) != 0) return false;
    if (now != request_->known) {
      progress_->differs = true;
      return false;
    }
    result_.what = load_result::kind::unchanged;
    result_.rests_on = request_->known_rests_on;
    return true;
  }

  void find(const open_root& root) {
    resolution found = resolve(
        {root, volume_->link_targets, *result_.mounts, &volume_->watches, &progress_->trail},
        request_->path, request_->allowed);
    result_.rests_on = std::move(found.rests_on);
    switch (found.what) {
      case resolution::kind::failed:
        return judge(found.error);
      case resolution::kind::outside:
        return hide(entry_kind::withheld,
                    "it is a link that leads out of the root; name the folder that it leads to "
                    "with --allow-links-to");
      case resolution::kind::other_mount:
        result_.what = load_result::kind::other_mount;
        result_.next = std::move(found.next);
        return;
      case resolution::kind::node:
        break;
    }
    if (found.status.is_folder()) {
      conclude(entry_kind::folder);
    } else if (!found.status.is_file()) {
      hide(entry_kind::withheld, "it is not a regular file");
    } else if (volume_->secrets.include(found.status, root)) {
      hide(entry_kind::withheld, "it is one of the daemon's own files");
    } else {
      take_file(found);
    }
  }

  void take_file(resolution& found) {
    // A write through another hard link is announced only to that link's folder.
    if (found.status.links > 1) {
      if (const int watch = volume_->watches.watch(found.node); watch >= 0) {
        result_.rests_on.push_back(slot_of(watch, ""));
        found.status = status_of(found.node);
      }
    } else if (const int watch = volume_->watches.watch_as_precaution(found.node); watch >= 0) {
      result_.rests_on.push_back(slot_while_watched(watch));
    }
    if (request_->known && request_->known != found.status) progress_->differs = true;
    if (request_->status_suffices && request_->known == found.status) {
      result_.what = load_result::kind::unchanged;
      return;
    }
    unique_fd fd{::open(path_of(found.node).c_str(), O_RDONLY | O_CLOEXEC)};
    if (!fd) return judge(errno);

    entry& file = conclude(entry_kind::file);
    file.status = found.status;
    if (!read_whole(fd, file)) keep_open(std::move(fd), *found.found_on, file);
    file.validators.modified = std::chrono::floor<std::chrono::seconds>(file.status.modified);
    file.validators.in_place = std::chrono::floor<std::chrono::seconds>(
        std::max(file.status.changed, found.links_changed));
  }

  void keep_open(unique_fd fd, const mount& found_on, entry& file) const {
    // A moment's wait gives a file that was just written an ETag that lasts.
    if (const auto wait = file.status.time_to_settle(); wait < 50ms) {
      std::this_thread::sleep_for(wait);
    }
    auto large = std::make_shared<open_file>();
    large->closer = volume_->closer;
    large->queue = request_->queue;
    large->path = request_->path;
    large->opened = status_of(fd);
    large->unsettled = large->opened.time_to_settle() != 0ns;
    large->samples = sample_blocks(fd.get(), large->opened.size);
    large->fd = std::move(fd);

    file.status = large->opened;
    file.size = file.status.size;
    file.settled = !large->unsettled;
    file.validators.etag = etag_of_large(*large, found_on);
    file.large = std::move(large);
  }

  /// Only an error that says something about the path is an answer.
  void judge(int error) {
    if (error == ENOENT || error == ENOTDIR) {
      conclude(entry_kind::missing);
    } else if (error == ENAMETOOLONG) {
      conclude(entry_kind::withheld);
    } else if (error == ELOOP) {
      hide(entry_kind::withheld, "its links go round in a circle");
    } else if (error == EACCES || error == EPERM) {
      hide(entry_kind::forbidden, "the daemon's user may not read it; change its permissions");
    } else {
      fail(load_result::kind::failed, error);
    }
  }

  entry& conclude(entry_kind kind) {
    result_.what = load_result::kind::loaded;
    result_.loaded = std::make_shared<entry>();
    result_.loaded->kind = kind;
    result_.loaded->path = request_->path;
    result_.loaded->queue = request_->queue;
    return *result_.loaded;
  }

  void hide(entry_kind kind, std::string_view because) {
    conclude(kind);
    result_.hidden_because = because;
  }

  void fail(load_result::kind what, int error) {
    result_.what = what;
    result_.error = error;
    result_.loaded.reset();
  }

  volume* volume_;
  const load_request* request_;
  load_progress* progress_;
  load_result result_;
};

}  // namespace

load_result load(volume& from, const load_request& request, load_progress& progress) {
  load_result result = loading{from, request, progress}.run();
  // NFS says this of a file that another host replaced between our lookup and our read.
  if (result.error == ESTALE) result = loading{from, request, progress}.run();
  return result;
}

}  // namespace loopserve::storage
