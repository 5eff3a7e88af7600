#include <fstream>
#include <string>

#include <gtest/gtest.h>

#include "config/render.hpp"

namespace loopserve::config {
namespace {

TEST(settings_page, holds_the_table_of_settings) {
  std::string page;
  std::getline(std::ifstream{SETTINGS_PAGE}, page, '\0');
  const auto table = render_reference();
  EXPECT_NE(page.find("\n\n" + table + "\n"), std::string::npos)
      << "Put this table in " SETTINGS_PAGE ":\n\n"
      << table;
}

}  // namespace
}  // namespace loopserve::config
