#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include <gmock/gmock.h>

#include "config/error.hpp"

namespace loopserve::config {

/// A test with a folder of its own.
class with_folder : public testing::Test {
 protected:
  with_folder() {
    auto name = testing::TempDir() + "config-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category()};
    folder_ = name;
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  const std::filesystem::path& folder() const { return folder_; }

  std::string write(const std::filesystem::path& name, std::string_view content) const {
    const auto file = folder_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream{file} << content;
    return file;
  }

 private:
  std::filesystem::path folder_;
};

/// The message of the error that `action` throws, which must be one line.
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const error& failure) {
    EXPECT_THAT(failure.what(), testing::Not(testing::HasSubstr("\n")));
    return failure.what();
  }
  return "(accepted)";
}

}  // namespace loopserve::config
