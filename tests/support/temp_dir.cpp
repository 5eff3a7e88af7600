#include "tests/support/temp_dir.hpp"

#include <cstdlib>
#include <string>

#include "tests/support/files.hpp"
#include "tests/support/posix.hpp"

namespace loopserve::testing {

namespace fs = std::filesystem;

temp_dir::temp_dir(const fs::path& parent) {
  std::string pattern = parent / "loopserve-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw_errno("mkdtemp " + pattern);
  path_ = fs::canonical(pattern);
  fs::permissions(path_, static_cast<fs::perms>(0755));
}

temp_dir::~temp_dir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path temp_dir::write(const fs::path& relative, std::string_view content) const {
  fs::path file = path_ / relative;
  fs::create_directories(file.parent_path());
  write_file(file, content);
  return file;
}

void temp_dir::replace(const fs::path& relative, std::string_view content) const {
  fs::rename(write(relative.string() + ".staged", content), path_ / relative);
}

void temp_dir::link(const fs::path& relative, const fs::path& target) const {
  const fs::path staged = path_ / (relative.string() + ".staged");
  fs::create_directories(staged.parent_path());
  fs::create_symlink(target, staged);
  fs::rename(staged, path_ / relative);
}

}  // namespace loopserve::testing
