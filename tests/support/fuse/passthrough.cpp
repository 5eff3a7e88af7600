#include "tests/support/fuse/passthrough.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

namespace loopserve::fault_volume {
namespace {

/// The kernel's default of 12 reads in flight would be the bottleneck of a slow volume.
constexpr unsigned max_background_requests = 4096;

template <auto Method, typename... Arguments>
void dispatch(fuse_req_t request, Arguments... arguments) {
  (static_cast<passthrough*>(fuse_req_userdata(request))->*Method)(request, arguments...);
}

/// Answers the request with `error` unless that is 0, and says whether it did.
bool refuse(fuse_req_t request, int error) {
  if (error != 0) fuse_reply_err(request, error);
  return error != 0;
}

int error_of(ssize_t result) { return result < 0 ? errno : 0; }

}  // namespace

passthrough::passthrough(volume_options options, fault_table& faults)
    : options_(std::move(options)), faults_(faults) {
  struct stat facts{};
  if (::stat(options_.backing.c_str(), &facts) != 0) {
    throw std::system_error(errno, std::generic_category(), options_.backing);
  }
  intern("/", facts.st_ino);
}

fuse_lowlevel_ops passthrough::operations() {
  fuse_lowlevel_ops table{};
  table.init = [](void*, fuse_conn_info* connection) {
    connection->max_background = max_background_requests;
    connection->congestion_threshold = max_background_requests;
  };
  table.lookup = dispatch<&passthrough::lookup>;
  table.getattr = dispatch<&passthrough::getattr>;
  table.readlink = dispatch<&passthrough::readlink>;
  table.open = dispatch<&passthrough::open>;
  table.read = dispatch<&passthrough::read>;
  table.flush = dispatch<&passthrough::flush>;
  table.release = dispatch<&passthrough::release>;
  table.opendir = dispatch<&passthrough::opendir>;
  table.readdir = dispatch<&passthrough::readdir>;
  table.statfs = dispatch<&passthrough::statfs>;
  return table;
}

void passthrough::lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  const std::string path = std::filesystem::path(node_at(parent).path) / name;
  if (!admit(request, operation::lookup, path)) return;

  fuse_entry_param entry{.attr_timeout = options_.attr_timeout,
                         .entry_timeout = options_.entry_timeout};
  if (refuse(request, error_of(::lstat(backing_path(path).c_str(), &entry.attr)))) return;
  entry.ino = intern(path, entry.attr.st_ino);
  fuse_reply_entry(request, &entry);
}

void passthrough::getattr(fuse_req_t request, fuse_ino_t id, fuse_file_info* /*file*/) {
  const node& target = node_at(id);
  if (!admit(request, operation::getattr, target.path)) return;

  struct stat facts{};
  if (refuse(request, stat_node(target, facts))) return;
  fuse_reply_attr(request, &facts, options_.attr_timeout);
}

void passthrough::readlink(fuse_req_t request, fuse_ino_t id) {
  const node& link = node_at(id);
  if (!admit(request, operation::readlink, link.path)) return;

  std::error_code error;
  const auto target = std::filesystem::read_symlink(backing_path(link.path), error);
  if (refuse(request, error.value())) return;
  fuse_reply_readlink(request, target.c_str());
}

void passthrough::open(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  node& target = node_at(id);
  if (!admit(request, operation::open, target.path)) return;
  if (refuse(request, retain_descriptor(target))) return;

  file->fh = static_cast<std::uint64_t>(target.descriptor);
  file->keep_cache = options_.keep_cache;
  if (fuse_reply_open(request, file) != 0) release_descriptor(target);
}

void passthrough::read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                       fuse_file_info* file) {
  const node& target = node_at(id);
  if (!admit(request, operation::read, target.path)) return;

  thread_local std::vector<char> buffer;
  if (buffer.size() < size) buffer.resize(size);
  const ssize_t count = ::pread(static_cast<int>(file->fh), buffer.data(), size, offset);
  if (refuse(request, error_of(count))) return;
  faults_.count_bytes(target.path, static_cast<std::uint64_t>(count));
  fuse_reply_buf(request, buffer.data(), static_cast<size_t>(count));
}

void passthrough::flush(fuse_req_t request, fuse_ino_t id, fuse_file_info* /*file*/) {
  fuse_reply_err(request, faults_.admit(operation::flush, node_at(id).path));
}

void passthrough::release(fuse_req_t request, fuse_ino_t id, fuse_file_info* /*file*/) {
  node& target = node_at(id);
  const int error = faults_.admit(operation::release, target.path);
  release_descriptor(target);
  fuse_reply_err(request, error);
}

void passthrough::opendir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (admit(request, operation::opendir, node_at(id).path)) fuse_reply_open(request, file);
}

void passthrough::readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                          fuse_file_info* /*file*/) {
  const node& folder = node_at(id);
  if (!admit(request, operation::readdir, folder.path)) return;

  std::error_code error;
  const std::filesystem::directory_iterator entries(backing_path(folder.path), error);
  if (refuse(request, error.value())) return;

  std::vector<char> buffer(size);
  size_t used = 0;
  off_t position = 0;
  for (const auto& entry : entries) {
    struct stat facts{};
    if (++position <= offset || ::lstat(entry.path().c_str(), &facts) != 0) continue;
    const size_t needed = fuse_add_direntry(request, buffer.data() + used, size - used,
                                            entry.path().filename().c_str(), &facts, position);
    if (needed > size - used) break;
    used += needed;
  }
  fuse_reply_buf(request, buffer.data(), used);
}

void passthrough::statfs(fuse_req_t request, fuse_ino_t id) {
  if (!admit(request, operation::statfs, node_at(id).path)) return;

  struct statvfs facts{};
  if (refuse(request, error_of(::statvfs(options_.backing.c_str(), &facts)))) return;
  fuse_reply_statfs(request, &facts);
}

bool passthrough::admit(fuse_req_t request, operation op, const std::string& path) {
  return !refuse(request, faults_.admit(op, path));
}

passthrough::node& passthrough::node_at(fuse_ino_t id) {
  const std::lock_guard lock(mutex_);
  return nodes_.at(id - FUSE_ROOT_ID);
}

fuse_ino_t passthrough::intern(const std::string& path, ino_t inode) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = ids_.try_emplace({path, inode}, nodes_.size() + FUSE_ROOT_ID);
  if (added) nodes_.push_back({.path = path, .inode = inode});
  return entry->second;
}

int passthrough::stat_node(const node& target, struct stat& facts) {
  {
    const std::lock_guard lock(mutex_);
    if (target.open_count > 0) return error_of(::fstat(target.descriptor, &facts));
  }
  // As on NFS, ESTALE makes the kernel look the name up again.
  const bool same_file =
      ::lstat(backing_path(target.path).c_str(), &facts) == 0 && facts.st_ino == target.inode;
  return same_file ? 0 : ESTALE;
}

int passthrough::retain_descriptor(node& target) {
  struct stat facts{};
  if (const int error = stat_node(target, facts); error != 0) return error;

  const std::lock_guard lock(mutex_);
  if (target.open_count == 0) {
    target.descriptor = ::open(backing_path(target.path).c_str(), O_RDONLY | O_CLOEXEC);
    if (target.descriptor < 0) return errno;
  }
  ++target.open_count;
  return 0;
}

void passthrough::release_descriptor(node& target) {
  const std::lock_guard lock(mutex_);
  if (--target.open_count == 0) ::close(std::exchange(target.descriptor, -1));
}

}  // namespace loopserve::fault_volume
