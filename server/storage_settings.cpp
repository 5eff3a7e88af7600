#include "server/storage_settings.hpp"

#include <filesystem>

namespace loopserve {

std::string absolute_root(const config::settings& settings) {
  std::filesystem::path root;
  for (const auto& segment : std::filesystem::absolute(settings.root)) {
    if (!segment.empty() && segment != ".") root /= segment;
  }
  return root;
}

std::vector<std::string> secret_paths(const config::settings& settings) {
  std::vector<std::string> paths{settings.config, settings.admin_token_file, settings.htpasswd,
                                 settings.tls_key};
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> link_targets(const config::settings& settings) {
  std::vector<std::string> folders;
  folders.reserve(settings.allow_links_to.size());
  for (const auto& folder : settings.allow_links_to)
    folders.push_back(std::filesystem::absolute(folder));
  return folders;
}

}  // namespace loopserve
