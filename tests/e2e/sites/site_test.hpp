#pragma once

#include <string>
#include <vector>

#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {

using ::testing::ElementsAre;

/// A daemon with a config file and a password file, both outside its folder.
class site_test : public daemon_test {
 protected:
  void start_with(std::string_view config, std::vector<std::string> flags = {});
  /// Replaces the config file, sends SIGHUP and waits for the log to give the outcome.
  void reload_with(std::string_view config);

  /// Makes ada the only user, and returns the file's path. `cost` is bcrypt's.
  std::string set_password(const std::string& password, int cost = 4) const;

  std::string url(const std::string& path);
  const temp_dir& outside() const { return outside_; }

 private:
  temp_dir outside_;
};

header_list::value_type login(const std::string& user, const std::string& password);
/// What a browser accepts when it goes to a page.
header_list navigation();
/// A script that compresses well, and in which a misplaced block shows.
std::string script_of(std::size_t size);

}  // namespace loopserve::testing
