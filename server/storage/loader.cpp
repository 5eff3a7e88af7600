#include "server/storage/loader.hpp"

#include <fcntl.h>

#include "server/storage/etag.hpp"

namespace loopserve::storage {
namespace {

using namespace std::chrono_literals;

// A job that has waited in the queue for longer than this finds the root again.
constexpr auto oldest_usable_root = 500ms;

/// Thrown when a budget cannot cover the next step.
struct shortage {
  room lacked;
};

/// Reads as many bytes as the file's `status` says. Returns 0 or an errno.
int read_whole(const unique_fd& fd, entry& file, bool may_put_off = false) {
  file.settled = file.status.time_to_settle() == 0ns;
  std::size_t size = file.status.size;
  auto bytes = std::make_unique_for_overwrite<char[]>(size);
  const int error = may_put_off ? read_or_fetch(fd.get(), bytes.get(), size)
                                : read_at(fd.get(), 0, bytes.get(), size);
  if (error != 0) return error;
  file.size = size;
  file.validators.etag = content_etag({bytes.get(), size});
  file.bytes = std::move(bytes);
  return 0;
}

/// Whether the file was all along as its `status` said. If not, forgets what was read.
bool held_still(const unique_fd& fd, entry& file) {
  const file_status before = std::exchange(file.status, status_of(fd));
  if (file.status != before || file.size != before.size) file.bytes.reset();
  return file.bytes != nullptr;
}

void set_dates(entry& file, file_time links_changed) {
  file.validators.modified = std::chrono::floor<std::chrono::seconds>(file.status.modified);
  file.validators.in_place =
      std::chrono::floor<std::chrono::seconds>(std::max(file.status.changed, links_changed));
}

/// Tries the cheap ways first. Each of those gives up on anything unusual, which the walk judges.
class loading {
 public:
  loading(volume& from, const load_request& request, const load_outputs& out)
      : volume_{&from},
        request_{&request},
        claims_{&out.claims},
        progress_{&out.progress},
        result_{&out.result} {}

  void run(time_point now) {
    try {
      const bool concluded = result_->fetching
                                 ? read_small_file(std::move(result_->fetching), false)
                                 : confirm_without_walking() || take_shortcut(now);
      if (!concluded) walk();
    } catch (const os_error& failure) {
      judge(failure.code);
    } catch (const shortage& failure) {
      fail(load_result::kind::no_room, 0);
      result_->lacked = failure.lacked;
    }
    if (!result_->fetching) claims_->descriptors.shrink_to(0);
  }

 private:
  void claim(room wanted) {
    if (!claims_->cover(*volume_, wanted, request_->rank)) throw shortage{wanted};
  }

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
    result_->what = load_result::kind::unchanged;
    result_->rests_on = request_->known_rests_on;
    return true;
  }

  /// Looks at the name that follows a known folder, which is enough for an absence or a small file.
  bool take_shortcut(time_point now) {
    const shortcut& near = request_->near;
    if (!near.root || now - near.root_opened > oldest_usable_root) return false;
    const open_root& root = near.root->root;
    const std::string& path = request_->path;
    const std::size_t end = std::min(path.find('/', near.folder.path_size), path.size());
    const auto name = std::string_view{path}.substr(0, end).substr(near.folder.path_size);
    if (name.empty()) return false;

    result_->rests_on = near.rests_on;
    result_->rests_on.push_back(slot_of(near.folder.watch, name));
    for (const change_slot slot : result_->rests_on) progress_->trail.add(slot);

    const bool is_last = end == path.size();
    file_status status;
    const int error =
        read_status(root.fd.get(), is_last ? path.c_str() : path.substr(0, end).c_str(), status,
                    AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);
    if (error == ENOENT) {
      // The removal of a folder is not announced to itself for as long as it is open.
      if (near.folder.path_size == 0 && identity_of(root.fd).links == 0) return false;
      conclude(entry_kind::missing).is_announced = true;
    } else if (error != 0 || !is_last || !take_small_file(root, status)) {
      return false;
    }
    result_->fresh_as_of = near.root_opened;
    return true;
  }

  bool take_small_file(const open_root& root, const file_status& status) {
    if (!status.is_file() || status.links != 1 || status.size > whole_file_limit ||
        volume_->secrets.include(status, root)) {
      return false;
    }
    const bool known = is_known(status);
    claim({.memory = known ? 0 : status.size, .descriptors = 1});
    unique_fd fd = open_file_beneath(root.fd, request_->path.c_str());
    if (!fd) return false;
    // Only the second look, after the precaution, proves that what is open is what was judged
    // above.
    if (known) {
      take_precaution(fd, status);
      result_->what = load_result::kind::unchanged;
      return status_of(fd) == status;
    }
    conclude(entry_kind::file).status = status;
    // It stays open in the queue, and must not crowd out large files, which cannot wait for room.
    const budget& descriptors = *volume_->descriptors;
    const bool is_ample = descriptors.used() <= descriptors.limit(priority::low) / 4;
    return read_small_file(std::move(fd), request_->may_put_off && is_ample);
  }

  bool read_small_file(unique_fd fd, bool may_put_off) {
    entry& file = *result_->loaded;
    const int error = read_whole(fd, file, may_put_off);
    if (error == EINPROGRESS && may_put_off) {
      result_->what = load_result::kind::put_off;
      result_->fetching = std::move(fd);
      return true;
    }
    if (error != 0) return false;
    // Many files from the disk at once are likely to be a scan, and not asked for again.
    if (std::exchange(result_->what, load_result::kind::loaded) == load_result::kind::put_off) {
      result_->lacks_watch = true;
    } else {
      take_precaution(fd, file.status);
    }
    set_dates(file, {});
    return held_still(fd, file);
  }

  void walk() {
    *result_ = {};
    claim({.descriptors = volume_->descriptors_of_a_job()});
    result_->mounts = volume_->mounts.current();
    std::optional<open_root> root;
    try {
      root.emplace(volume_->root);
    } catch (const os_error& failure) {
      return fail(load_result::kind::no_root, failure.code);
    }
    result_->root_real_path = root->real_path;
    result_->root = identity_of(root->fd);
    find(*root);

    const mount& home = result_->mounts->find(root->real_path);
    if (!home.is_local()) {
      result_->deepest = {};
    } else if (request_->keep_root && home.point == request_->allowed.mount_point) {
      result_->kept =
          std::make_shared<kept_root>(std::move(*root), volume_->closer, request_->queue);
    }
  }

  void find(const open_root& root) {
    resolution found = resolve(
        {root, volume_->link_targets, *result_->mounts, &volume_->watches, &progress_->trail},
        request_->path, request_->allowed);
    result_->rests_on = std::move(found.rests_on);
    result_->deepest = found.deepest;
    switch (found.what) {
      case resolution::kind::failed:
        judge(found.error);
        if (found.error == ENOENT && found.is_plain) {
          result_->loaded->is_announced = result_->mounts->find(root.real_path).is_local();
        }
        return;
      case resolution::kind::outside:
        return hide(entry_kind::withheld,
                    "it is a link that leads out of the root; name the folder that it leads to "
                    "with --allow-links-to");
      case resolution::kind::other_mount:
        result_->what = load_result::kind::other_mount;
        result_->next = std::move(found.next);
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
        result_->rests_on.push_back(slot_of(watch, ""));
        found.status = status_of(found.node);
      }
      result_->lacks_watch = false;
    } else {
      take_precaution(found.node, found.status);
    }
    if (is_known(found.status)) {
      result_->what = load_result::kind::unchanged;
      return;
    }
    if (found.status.size <= whole_file_limit) claim({.memory = found.status.size});
    unique_fd fd{::open(path_of(found.node).c_str(), O_RDONLY | O_CLOEXEC)};
    if (!fd) return judge(errno);

    entry& file = conclude(entry_kind::file);
    file.status = found.status;
    for (int tries = 0; tries < 3 && file.status.size <= whole_file_limit; ++tries) {
      claim({.memory = file.status.size});
      if (const int error = read_whole(fd, file)) return judge(error);
      if (held_still(fd, file)) break;
    }
    if (!file.bytes) {
      share descriptor{volume_->descriptors};
      if (!descriptor.grow_to(1, priority::low)) return fail(load_result::kind::too_many_open, 0);
      if (result_->lacks_watch == true) watch_as_precaution(fd);
      keep_open(std::move(fd), std::move(descriptor), *found.found_on, file);
    }
    set_dates(file, found.links_changed);
  }

  /// Whether the cached version will do.
  bool is_known(const file_status& status) {
    if (request_->known && request_->known != status) progress_->differs = true;
    return request_->status_suffices && request_->known == status;
  }

  /// Replacing another file's watch costs more than reading a small file, so it is not done for one
  /// that may never be asked for again.
  void take_precaution(const unique_fd& file, const file_status& status) {
    result_->lacks_watch = true;
    if (request_->watch_file || status.size > whole_file_limit ||
        volume_->watches.has_room_for_a_precaution()) {
      watch_as_precaution(file);
    }
  }

  void watch_as_precaution(const unique_fd& file) {
    result_->lacks_watch = false;
    const int watch = volume_->watches.watch_as_precaution(file);
    if (watch >= 0) result_->rests_on.push_back(slot_while_watched(watch));
  }

  void keep_open(unique_fd fd, share descriptor, const mount& found_on, entry& file) const {
    // A moment's wait gives a file that was just written an ETag that lasts.
    if (const auto wait = file.status.time_to_settle(); wait < 50ms) {
      std::this_thread::sleep_for(wait);
    }
    auto large = std::make_shared<open_file>();
    large->closer = volume_->closer;
    large->pipes = volume_->pipes.find();
    large->queue = request_->queue;
    large->path = request_->path;
    large->opened = status_of(fd);
    large->unsettled = large->opened.time_to_settle() != 0ns;
    large->samples = sample_blocks(fd.get(), large->opened.size);
    large->fd = std::move(fd);
    large->descriptor = std::move(descriptor);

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
    result_->what = load_result::kind::loaded;
    result_->loaded = std::make_shared<entry>();
    result_->loaded->kind = kind;
    result_->loaded->path = request_->path;
    result_->loaded->queue = request_->queue;
    return *result_->loaded;
  }

  void hide(entry_kind kind, std::string_view because) {
    conclude(kind);
    result_->hidden_because = because;
  }

  void fail(load_result::kind what, int error) {
    result_->what = what;
    result_->error = error;
    result_->loaded.reset();
  }

  volume* volume_;
  const load_request* request_;
  load_claims* claims_;
  load_progress* progress_;
  load_result* result_;
};

}  // namespace

bool load_claims::cover(const volume& of, room wanted, priority rank) {
  const auto grow = [](share& held, const auto& from, std::uint64_t size, priority at) {
    if (held.size() == 0 && size != 0) held = share{from};
    return held.grow_to(size, at);
  };
  // Large files claim their descriptors at low priority, and jobs must go on when those have all.
  const priority above = rank == priority::low ? priority::middle : priority::high;
  return grow(memory, of.memory, wanted.memory, rank) &&
         grow(descriptors, of.descriptors, wanted.descriptors, above);
}

void load(volume& from, const load_request& request, time_point now, const load_outputs& out) {
  loading{from, request, out}.run(now);
  if (out.result.error != ESTALE) return;
  // NFS says this of a file that another host replaced between our lookup and our read.
  out.result = {};
  loading{from, request, out}.run(now);
}

}  // namespace loopserve::storage
