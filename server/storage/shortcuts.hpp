#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_map.hpp>

#include <loopserve/loop.hpp>

#include "server/storage/loader.hpp"

namespace loopserve::storage {

/// Remembers what walks have found, so that later jobs need not repeat them: the folders that are
/// watched and have no link on their path, until one is announced to have changed; and the open
/// root, for a moment only, since nothing announces a swap of its link or a new mount.
class shortcuts {
 public:
  shortcuts(loop& owner, const change_log& changes, std::size_t most_folders)
      : loop_{&owner}, changes_{&changes}, most_folders_{most_folders} {}
  shortcuts(const shortcuts&) = delete;
  shortcuts& operator=(const shortcuts&) = delete;
  ~shortcuts() { expiry_.cancel(); }

  /// Gives the request a shortcut, or else may ask it to keep the root for those that follow.
  void offer(load_request& request);
  /// `opened` is no later than when it was opened.
  void learn_root(std::shared_ptr<const kept_root> root, time_point opened);
  /// From a walk to `path` that no change has overtaken.
  void learn_folder(std::string_view path, const plain_folder& found, const slot_list& rests_on);
  void forget();

 private:
  struct folder {
    int watch;
    slot_list rests_on;
    moment holds_at;
  };

  struct hash_of_text : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const folder* find(std::string_view prefix);

  loop* loop_;
  const change_log* changes_;
  std::size_t most_folders_;
  /// By path with its final slash; the root's is empty.
  boost::unordered_flat_map<std::string, folder, hash_of_text, std::equal_to<>> folders_;
  std::shared_ptr<const kept_root> root_;
  time_point root_opened_;
  time_point renewal_asked_;
  timer expiry_;
};

}  // namespace loopserve::storage
