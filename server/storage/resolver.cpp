#include "server/storage/resolver.hpp"

#include <fcntl.h>

#include <algorithm>

#include "server/http/text.hpp"

namespace loopserve::storage {
namespace {

constexpr unsigned most_links = 40;  // as in the kernel

/// Moves an absolute path by one segment, without looking at the disk.
void apply_segment(std::string& path, std::string_view segment) {
  if (segment == "..") {
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
  } else if (!segment.empty() && segment != ".") {
    path.append(path.size() == 1 ? "" : "/").append(segment);
  }
}

class walk {
 public:
  walk(const walk_context& context, std::string_view path, const route& allowed)
      : context_{context},
        root_{&context.root},
        root_mount_{&context.mounts.find(root_->real_path)},
        allowed_{&allowed},
        here_{root_->real_path},
        remaining_{path},
        rest_{remaining_} {}

  resolution run() && {
    bool going = stays_on_mount();
    while (going && !rest_.empty()) going = step();
    if (going) end_at_folder();
    return std::move(result_);
  }

 private:
  // Each of these returns whether the walk goes on.

  bool step() {
    const bool is_last = rest_.find('/') == std::string_view::npos;
    name_start_ = remaining_.size() - rest_.size();
    const std::string name{http::take_until(rest_, '/')};
    if (name.empty() || name == "." || name == "..") result_.is_plain = false;
    if (name.empty() || name == ".") return true;
    if (name == "..") return move_to(name, {});
    return is_inside() ? step_inside(name, is_last) : step_outside(name, is_last);
  }

  bool step_inside(const std::string& name, bool is_last) {
    const unique_fd* folder = current_folder();
    if (folder == nullptr) return fail(errno);
    watch(*folder, name);

    if (!is_last) {
      // O_DIRECTORY is also what triggers an automount.
      if (unique_fd next = open_beneath(*folder, name.c_str(), O_DIRECTORY)) {
        return move_to(name, std::move(next));
      }
      if (errno != ENOTDIR) return fail(errno);
    }
    unique_fd node = open_beneath(*folder, name.c_str(), 0);
    if (!node) return fail(errno);
    if (const int error = read_status(node.get(), "", result_.status)) return fail(error);

    if (result_.status.is_link()) {
      result_.links_changed = std::max(result_.links_changed, result_.status.changed);
      std::string target;
      if (const int error = read_link(node.get(), "", target)) return fail(error);
      return follow(std::move(target), is_last);
    }
    if (!is_last) {
      return result_.status.is_folder() ? move_to(name, std::move(node)) : fail(ENOTDIR);
    }
    apply_segment(here_, name);
    return arrive(std::move(node));
  }

  /// A link may pass through the outside and come back, as an absolute one does. Nothing is opened
  /// on the way: only links are read.
  bool step_outside(const std::string& name, bool is_last) {
    std::string next = here_;
    apply_segment(next, name);
    if (is_within(root_->real_path, next)) return move_to(name, {});
    std::string target;
    const int error = read_link(AT_FDCWD, next.c_str(), target);
    if (error == 0) return follow(std::move(target), is_last);
    return error == EINVAL ? move_to(name, {}) : stop(resolution::kind::outside);
  }

  bool follow(std::string target, bool is_last) {
    result_.is_plain = false;
    if (++turns_ > most_links) return fail(ELOOP);
    if (target.starts_with('/')) {
      here_ = "/";
      folder_.reset();
    }
    if (!is_last) target.append("/").append(rest_);
    remaining_ = std::move(target);
    rest_ = remaining_;
    return stays_on_mount();
  }

  bool stays_on_mount() {
    if (turns_ < allowed_->settled_turns) return true;
    std::string heading = here_;
    for (std::string_view rest = rest_; !rest.empty();) {
      apply_segment(heading, http::take_until(rest, '/'));
    }
    const std::string& point = context_.mounts.find(heading).point;
    if (point == allowed_->mount_point) return true;
    result_.next = {point, turns_ + 1};
    return stop(resolution::kind::other_mount);
  }

  bool move_to(std::string_view name, unique_fd folder) {
    apply_segment(here_, name);
    folder_ = std::move(folder);
    return true;
  }

  bool arrive(unique_fd node) {
    result_.node = std::move(node);
    result_.found_on = &context_.mounts.find(here_);
    return stop(resolution::kind::node);
  }

  bool end_at_folder() {
    if (!is_inside()) return stop(resolution::kind::outside);
    unique_fd node = open_here();
    if (!node) return fail(errno);
    if (const int error = read_status(node.get(), "", result_.status)) return fail(error);
    return arrive(std::move(node));
  }

  bool fail(int error) {
    result_.error = error;
    return stop(resolution::kind::failed);
  }

  bool stop(resolution::kind what) {
    result_.what = what;
    return false;
  }

  bool is_inside() { return enclosing_tree() != nullptr; }

  const open_root* enclosing_tree() {
    if (is_within(here_, root_->real_path)) return root_;
    if (!link_targets_) open_link_targets();
    const auto found = std::ranges::find_if(
        *link_targets_, [this](const open_root& tree) { return is_within(here_, tree.real_path); });
    return found != link_targets_->end() ? &*found : nullptr;
  }

  void open_link_targets() {
    link_targets_.emplace();
    for (const std::string& path : context_.link_targets) {
      try {
        link_targets_->emplace_back(path);
      } catch (const os_error& failure) {
        if (failure.code != ENOENT) throw;
      }
    }
  }

  unique_fd open_here() {
    const open_root& tree = *enclosing_tree();
    const std::string below = "./" + here_.substr(tree.real_path.size());
    return open_beneath(tree.fd, below.c_str(), O_DIRECTORY);
  }

  const unique_fd* current_folder() {
    if (here_ == root_->real_path) return &root_->fd;
    if (!folder_) folder_ = open_here();
    return folder_ ? &folder_ : nullptr;
  }

  void watch(const unique_fd& folder, std::string_view name) {
    const int number = context_.watches != nullptr ? context_.watches->watch(folder) : -1;
    result_.is_plain =
        result_.is_plain && number >= 0 && &context_.mounts.find(here_) == root_mount_;
    if (result_.is_plain) result_.deepest = {name_start_, number, result_.rests_on.size() + 1};
    if (number < 0) return;
    for (const change_slot slot : {slot_of(number, ""), slot_of(number, name)}) {
      result_.rests_on.push_back(slot);
      context_.trail->add(slot);
    }
  }

  walk_context context_;
  const open_root* root_;
  const mount* root_mount_;
  const route* allowed_;
  std::optional<std::vector<open_root>> link_targets_;

  std::string here_;  // a real path, with no link in it
  unique_fd folder_;  // of `here_`, if it is inside and has been opened
  std::string remaining_;
  std::string_view rest_;
  std::size_t name_start_ = 0;  // in `remaining_`
  unsigned turns_ = 0;
  resolution result_;
};

}  // namespace

resolution resolve(const walk_context& context, std::string_view path, const route& allowed) {
  return walk{context, path, allowed}.run();
}

}  // namespace loopserve::storage
