#pragma once

#include <string>
#include <vector>

#include "server/storage/file_status.hpp"
#include "server/storage/root.hpp"

namespace loopserve::storage {

/// The daemon's own files, which are not served under any name.
class secret_files {
 public:
  /// Blocks, so make it before the loop runs.
  /// `anywhere` says that links may lead out of the root, so that any of them could be reached.
  secret_files(const std::vector<std::string>& paths, bool anywhere);

  /// Blocks.
  bool include(const file_status& candidate, const open_root& root) const;

 private:
  struct secret {
    std::string path;
    std::string place;  // `path` with its folder resolved
    std::string real_path;
    file_status at_start;
  };

  std::vector<secret> secrets_;
  bool anywhere_;
};

}  // namespace loopserve::storage
