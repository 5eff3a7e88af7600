#include "config/command_line.hpp"
#include "tests/unit/config/fixtures.hpp"

namespace loopserve::config {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class config_file : public with_folder {
 protected:
  settings load(std::string_view content) const {
    return parse({"--config", write("a.toml", content)}, {}).values;
  }

  std::string load_refusal(std::string_view content) const {
    return refusal([&] { load(content); });
  }
};

TEST_F(config_file, ranks_below_variables_which_rank_below_flags) {
  const auto file = write("a.toml", R"(
    root = "/srv"
    disk_timeout = "1s"
    head_timeout = "1s"
    idle_timeout = "1s")");
  const auto given =
      parse({"check", "--idle-timeout=3s"},
            {"LOOPSERVE_CONFIG=" + file, "LOOPSERVE_HEAD_TIMEOUT=2s", "LOOPSERVE_IDLE_TIMEOUT=2s"});
  EXPECT_EQ(given.what, command::check);
  EXPECT_EQ(given.values.disk_timeout, 1s);
  EXPECT_EQ(given.values.head_timeout, 2s);
  EXPECT_EQ(given.values.idle_timeout, 3s);
  EXPECT_THAT(given.text, AllOf(ContainsRegex("disk_timeout = \"1s\" +# [^\n]*a.toml:3"),
                                ContainsRegex("head_timeout = \"2s\" +# LOOPSERVE_HEAD_TIMEOUT"),
                                ContainsRegex("idle_timeout = \"3s\" +# --idle-timeout"),
                                ContainsRegex("send_timeout = \"1m\" +# default")));
}

TEST_F(config_file, holds_paths_relative_to_itself) {
  EXPECT_EQ(load("root = 'public'").root, folder() / "public");
  EXPECT_EQ(load("root = '/srv'").root, "/srv");
}

TEST_F(config_file, holds_each_path_of_a_list_relative_to_itself) {
  const auto links = [this](std::string_view list) {
    const auto file = write("x,y/a.toml", "allow_links_to = " + std::string{list});
    return parse({"site", "--config", file}, {}).values.allow_links_to;
  };
  const std::vector<std::filesystem::path> expected{folder() / "x,y/a", folder() / "x,y/b", "/c"};
  EXPECT_EQ(links("['a', 'b', '/c']"), expected);
  EXPECT_EQ(links("'a, b, /c'"), expected);
}

TEST_F(config_file, takes_plain_numbers_where_they_are_unambiguous) {
  const auto values = load("root = '/srv'\ncache_size = 1_024\nshutdown_grace = 0");
  EXPECT_EQ(values.cache_size, 1024U);
  EXPECT_EQ(values.shutdown_grace, 0s);
  EXPECT_THAT(load_refusal("\ndisk_timeout = 10"),
              HasSubstr("a.toml:2: disk_timeout: 10 has no unit"));
}

TEST_F(config_file, may_be_saved_by_a_windows_editor) {
  EXPECT_EQ(load("\xEF\xBB\xBFroot = '/srv'\r\nlog_level = 'debug'\r\n").log_level,
            log_level::debug);
}

TEST_F(config_file, suggests_the_key_that_was_meant) {
  EXPECT_THAT(
      load_refusal("# note\ndisk-timeout = '1s'"),
      HasSubstr(R"(a.toml:2: "disk-timeout" is not a setting; did you mean disk_timeout?)"));
  EXPECT_THAT(load_refusal("zebra = 1"), HasSubstr("remove it"));
}

TEST_F(config_file, names_the_line_of_a_shape_that_it_cannot_use) {
  EXPECT_THAT(load_refusal("[server]\nroot = '/'"), HasSubstr(R"(a.toml:1: "server" is a table)"));
  EXPECT_THAT(load_refusal("listen = [':1', ':2']"), HasSubstr("a.toml:1: listen: this kind"));
  EXPECT_THAT(load_refusal("config = 'b.toml'"), HasSubstr("a.toml:1: one config file cannot"));
  EXPECT_THAT(load_refusal("\n\ndisk_timeout = 10s\n"), HasSubstr("a.toml:3: "));
}

TEST_F(config_file, keeps_a_syntax_error_on_one_line) {
  EXPECT_THAT(load_refusal("spa = t\nlisting = true\n"), HasSubstr("a.toml:1: "));
}

TEST_F(config_file, says_why_it_cannot_be_read) {
  const auto refusal_at = [](const std::string& file) {
    return refusal([&] { parse({"site", "--config", file}, {}); });
  };
  EXPECT_THAT(refusal_at(folder() / "b.toml"), HasSubstr("b.toml\": No such file or directory"));
  EXPECT_THAT(refusal_at(folder()), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal_at(write("big", std::string(300'000, '#'))), HasSubstr("256KiB or more"));
}

TEST_F(config_file, can_be_the_output_of_check) {
  const auto checked = parse({"check", "/a \"b\"\\\n#peña", "--listen=[::1]:1", "--cache-size=1MB",
                              "--access-log=combined", "--config", write("empty.toml", "")},
                             {"LOOPSERVE_SHUTDOWN_DELAY=1.5s"});
  auto expected = checked.values;
  expected.config = folder() / "a.toml";
  EXPECT_EQ(load(checked.text), expected);
}

}  // namespace
}  // namespace loopserve::config
