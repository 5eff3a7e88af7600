#include "server/storage/shortcuts.hpp"

namespace loopserve::storage {
namespace {

// What is read through a kept root is only as fresh as the root, so it is renewed early.
constexpr std::chrono::milliseconds root_renewal{100};
constexpr std::chrono::milliseconds root_life{300};
constexpr std::size_t longest_folder_path = 256;

}  // namespace

void shortcuts::offer(load_request& request) {
  const time_point now = loop_->now();
  if (now - renewal_asked_ >= root_renewal) {
    renewal_asked_ = now;
    request.keep_root = true;
    return;
  }
  if (!root_ || root_->queue != request.queue) return;

  const std::string_view path = request.path;
  for (std::string_view head = path.substr(0, longest_folder_path);;) {
    const std::size_t size = head.rfind('/') + 1;
    if (const folder* known = find(head.substr(0, size))) {
      request.near = {root_, root_opened_, {size, known->watch}, known->rests_on};
      return;
    }
    if (size == 0) return;
    head = head.substr(0, size - 1);
  }
}

const shortcuts::folder* shortcuts::find(std::string_view prefix) {
  const auto found = folders_.find(prefix);
  if (found == folders_.end()) return nullptr;
  if (changes_->still_holds(found->second.rests_on, found->second.holds_at)) return &found->second;
  folders_.erase(found);
  return nullptr;
}

void shortcuts::learn_root(std::shared_ptr<const kept_root> root, time_point opened) {
  root_ = std::move(root);
  root_opened_ = opened;
  expiry_.cancel();
  // Left open, it would keep its volume from being unmounted.
  expiry_ = loop_->set_timeout(opened + root_life - loop_->now(),
                               named("storage.root", [this] { root_.reset(); }));
  expiry_.unref();
}

void shortcuts::learn_folder(std::string_view path, const plain_folder& found,
                             const slot_list& rests_on) {
  if (found.watch < 0 || found.path_size > longest_folder_path) return;
  const std::string_view prefix = path.substr(0, found.path_size);
  if (find(prefix) != nullptr) return;
  if (folders_.size() >= most_folders_) folders_.clear();
  const auto way = std::span{rests_on.data(), found.slots};
  folders_.emplace(prefix, folder{found.watch, {way.begin(), way.end()}, changes_->now()});
}

void shortcuts::forget() {
  folders_.clear();
  root_.reset();
}

}  // namespace loopserve::storage
